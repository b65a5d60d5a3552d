# What the agent and rdsctl say to each other.
add_library(rdsd_management_messages STATIC messages.cpp)
target_link_libraries(rdsd_management_messages PUBLIC rdsd_base fmt::fmt nlohmann_json::nlohmann_json)

# The agent's rules. They have no actors.
add_library(rdsd_management STATIC attributes.cpp baselines.cpp change_plan.cpp)
target_link_libraries(rdsd_management PUBLIC rdsd_management_messages rdsd_config)
