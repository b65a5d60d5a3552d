#pragma once

namespace rdsd::rdma {

/// Makes this process let go of the file behind `descriptor`, although a library still has that
/// number and pages mapped from it. The number then names /dev/null and the pages hold zeros, so
/// both can still be closed.
void let_go_of_file(int descriptor);

/// The same for a file of which no page is mapped.
void let_go_of_descriptor(int descriptor);

} // namespace rdsd::rdma
