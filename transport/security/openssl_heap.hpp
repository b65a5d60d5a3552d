#pragma once

namespace rdsd {

/// Has OpenSSL call the process's new-handler when it gets no memory, as `new` does. It takes a
/// buffer for each record, so a link would otherwise not outlive a shortage. Call it before any
/// other use of OpenSSL.
void share_new_handler_with_openssl();

} // namespace rdsd
