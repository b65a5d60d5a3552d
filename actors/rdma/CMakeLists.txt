add_library(rdsd_rdma_actors STATIC
  cq_poller.cpp
  kernel_rdma_link.cpp
  open_device.cpp
  open_devices.cpp
  rdma_driver.cpp
  rdma_link.cpp
  refill_worker.cpp
  sidr_listeners.cpp
  sidr_lookup.cpp)
target_link_libraries(rdsd_rdma_actors PUBLIC rdsd_actors rdsd_rdma)
