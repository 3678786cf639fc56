# The man page and the shells' completions. manual/generate.c writes them from the program's tables.
include(GNUInstallDirs)

function(add_manual source)
    set(tables "${PROJECT_SOURCE_DIR}/src/cli")
    if(NOT CMAKE_CROSSCOMPILING)
        set(generator generate_manual)
        add_executable(${generator} "${source}/generate.c")
        target_include_directories(${generator} PRIVATE "${PROJECT_SOURCE_DIR}/src")
    else()
        # The generator has to run on this machine.
        find_program(CC_FOR_BUILD NAMES $ENV{CC_FOR_BUILD} cc gcc clang NO_CMAKE_FIND_ROOT_PATH)
        if(NOT CC_FOR_BUILD)
            message(WARNING "There will be no man page or completions, since a cross build needs "
                            "a C compiler for this machine too. Name one in CC_FOR_BUILD.")
            return()
        endif()
        set(generator "${PROJECT_BINARY_DIR}/generate_manual")
        add_custom_command(OUTPUT "${generator}"
            COMMAND "${CC_FOR_BUILD}" -std=c11 "-I${PROJECT_SOURCE_DIR}/src" -o "${generator}"
                    "${source}/generate.c"
            DEPENDS "${source}/generate.c" "${tables}/option_table.h" "${tables}/command_table.h"
                    "${tables}/help_table.h"
            VERBATIM)
    endif()

    string(TIMESTAMP date "%Y-%m-%d" UTC)
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/manual")
    set(prefix "")
    if(SKBUILD)
        set(prefix "${SKBUILD_DATA_DIR}/")
    endif()
    set(share "${prefix}${CMAKE_INSTALL_DATADIR}")
    set(files "")
    add_manual_file(man gputime.1 "${prefix}${CMAKE_INSTALL_MANDIR}/man1")
    add_manual_file(bash gputime "${share}/bash-completion/completions")
    add_manual_file(zsh _gputime "${share}/zsh/site-functions")
    add_manual_file(fish gputime.fish "${share}/fish/vendor_completions.d")
    add_custom_target(manual_files ALL DEPENDS ${files})
endfunction()

macro(add_manual_file syntax name destination)
    set(path "${PROJECT_BINARY_DIR}/manual/${name}")
    add_custom_command(OUTPUT "${path}"
        COMMAND ${generator} ${syntax} "${source}/${syntax}.in" "${path}" ${PROJECT_VERSION} ${date}
        DEPENDS ${generator} "${source}/${syntax}.in"
        VERBATIM)
    install(FILES "${path}" DESTINATION "${destination}")
    list(APPEND files "${path}")
endmacro()

add_manual("${CMAKE_CURRENT_LIST_DIR}/manual")
