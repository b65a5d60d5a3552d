add_subdirectory(rdma)
