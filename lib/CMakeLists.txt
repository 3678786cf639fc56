# libgputime, and the two copies of the Python probes that carry it.
if(SKBUILD)
    set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(libgputime SHARED
    api.c lanes.c links.c nvtx.c start.c
    python/automatic.c python/builtins.c python/bypass.c python/cpython.c python/line_trace.c
    python/observers.c python/progress.c python/readings.c python/step_work.c python/unread.c)
set_target_properties(libgputime PROPERTIES
    OUTPUT_NAME gputime SOVERSION 1 C_VISIBILITY_PRESET hidden)
target_include_directories(libgputime PUBLIC ../include PRIVATE . ../src)
if(WIN32)
    target_sources(libgputime PRIVATE windows.c windows_stack.c)
    set_target_properties(libgputime PROPERTIES PREFIX lib)
else()
    target_sources(libgputime PRIVATE posix.c stack.c)
    target_compile_definitions(libgputime PRIVATE _GNU_SOURCE)
    target_compile_options(libgputime PRIVATE -fno-plt)
    target_link_libraries(libgputime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    # A process may hold two copies, each of which must call only itself. Threads that end and
    # forks call into it, so it is never unloaded.
    target_link_options(libgputime PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
endif()
set(library_name libgputime${CMAKE_SHARED_LIBRARY_SUFFIX})

# The program looks for the hooks in lib/gputime, beside itself or one level up.
set(hooks_dir lib/gputime)
set(package ${PROJECT_SOURCE_DIR}/python/gputime)
file(GLOB probe_sources CONFIGURE_DEPENDS ${package}/_probe/*.py)
file(GLOB package_sources CONFIGURE_DEPENDS ${package}/*.py)
file(GLOB site_source CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/sitecustomize.py)

set(copies "")
function(copy_into_build directory)
    foreach(source IN LISTS ARGN)
        if(source STREQUAL "libgputime")
            set(copy ${PROJECT_BINARY_DIR}/${directory}/${library_name})
            set(file $<TARGET_FILE:libgputime>)
        else()
            get_filename_component(name ${source} NAME)
            set(copy ${PROJECT_BINARY_DIR}/${directory}/${name})
            set(file ${source})
        endif()
        add_custom_command(OUTPUT ${copy} DEPENDS ${source}
                           COMMAND ${CMAKE_COMMAND} -E copy ${file} ${copy})
        list(APPEND copies ${copy})
    endforeach()
    set(copies ${copies} PARENT_SCOPE)
endfunction()
copy_into_build(${hooks_dir} ${site_source})
set(hook_sources ${probe_sources})
list(REMOVE_ITEM hook_sources ${package}/_probe/__init__.py)
copy_into_build(${hooks_dir}/_gputime_probe ${hook_sources} libgputime)
set(start_source ${PROJECT_SOURCE_DIR}/python/_gputime_probe.py)
configure_file(${start_source} ${PROJECT_BINARY_DIR}/${hooks_dir}/_gputime_probe/__init__.py
               COPYONLY)
# For a job whose environment lacks the package.
copy_into_build(${hooks_dir}/_gputime_probe/gputime ${package_sources})
copy_into_build(python/gputime ${package_sources})
copy_into_build(python/gputime/_probe ${probe_sources} libgputime)
add_custom_target(python_copies ALL DEPENDS ${copies})

set(prefix "")
if(SKBUILD)
    install(FILES ${PROJECT_BINARY_DIR}/python/gputime/_probe/${library_name}
            DESTINATION gputime/_probe)
    install(FILES ${start_source} ${PROJECT_SOURCE_DIR}/python/gputime.pth DESTINATION .)
    set(prefix ${SKBUILD_DATA_DIR}/)
endif()
install(DIRECTORY ${PROJECT_BINARY_DIR}/${hooks_dir}/ DESTINATION ${prefix}${hooks_dir}
        PATTERN __pycache__ EXCLUDE)
install(TARGETS libgputime LIBRARY DESTINATION ${prefix}${CMAKE_INSTALL_LIBDIR}
                           ARCHIVE DESTINATION ${prefix}${CMAKE_INSTALL_LIBDIR}
                           RUNTIME DESTINATION ${prefix}${CMAKE_INSTALL_LIBDIR})
install(FILES ${PROJECT_SOURCE_DIR}/include/gputime.h
        DESTINATION ${prefix}${CMAKE_INSTALL_INCLUDEDIR})

# On Windows, CMake takes no lone slash for a full path.
file(RELATIVE_PATH prefix_from_pkgconfig /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
configure_file(gputime.pc.in gputime.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gputime.pc
        DESTINATION ${prefix}${CMAKE_INSTALL_LIBDIR}/pkgconfig)

configure_package_config_file(gputimeConfig.cmake.in gputimeConfig.cmake
    INSTALL_DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gputime
    PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(gputimeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gputimeConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/gputimeConfigVersion.cmake
        DESTINATION ${prefix}${CMAKE_INSTALL_LIBDIR}/cmake/gputime)
