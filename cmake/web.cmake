# Embeds the files of web/ and uPlot in the program, and sets web_source to the C file with them.

set(web "${PROJECT_SOURCE_DIR}/web")
set(uplot_version 1.6.32)
set(uplot_script dist/uPlot.iife.min.js)
set(uplot_integrity sha384-Gx3t0zdBAuQOuvvmaLZj7HKEiSgWTAs+VdtNY7wt19QDPTDQjFIwAuXDj0zeN00c)

set(GPUTIME_UPLOT AUTO CACHE STRING
    "EMBED, or fail without npm; CDN, so that pages load it; or AUTO, which embeds it if it can")

# Sets uplot to the first folder that holds our version.
function(find_uplot)
    foreach(folder "${web}/vendor/uplot" "${web}/node_modules/uplot"
                   "${PROJECT_BINARY_DIR}/npm/node_modules/uplot")
        if(EXISTS "${folder}/${uplot_script}" AND EXISTS "${folder}/LICENSE")
            file(STRINGS "${folder}/${uplot_script}" banner LIMIT_COUNT 1)
            if(banner MATCHES "\\(v${uplot_version}\\)")
                set(uplot "${folder}" PARENT_SCOPE)
                return()
            endif()
        endif()
    endforeach()
endfunction()

# A cluster may have npm and no network, so this gives up soon.
function(fetch_uplot)
    # The plain npm beside it is a shell script, which Windows cannot run.
    if(CMAKE_HOST_WIN32)
        find_program(NPM_PROGRAM npm.cmd)
    else()
        find_program(NPM_PROGRAM npm)
    endif()
    if(NPM_PROGRAM)
        file(COPY "${web}/package.json" "${web}/package-lock.json"
             DESTINATION "${PROJECT_BINARY_DIR}/npm")
        execute_process(COMMAND "${NPM_PROGRAM}" ci --omit=dev --ignore-scripts --no-audit --no-fund
                                --fetch-retries=0 --fetch-timeout=30000 --loglevel=error
                        WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/npm" TIMEOUT 90 OUTPUT_QUIET)
    endif()
endfunction()

set(uplot "")
if(NOT GPUTIME_UPLOT STREQUAL "CDN")
    find_uplot()
    if(NOT uplot)
        fetch_uplot()
        find_uplot()
    endif()
endif()

if(NOT uplot AND (GPUTIME_UPLOT STREQUAL "EMBED" OR SKBUILD_STATE STREQUAL "sdist"))
    message(FATAL_ERROR "uPlot must be embedded, but npm is missing or could not fetch it. "
                        "Install Node.js with npm, and check its access to the registry.")
elseif(NOT uplot AND NOT GPUTIME_UPLOT STREQUAL "CDN")
    message(WARNING "npm is missing or could not fetch uPlot, so pages will load it from a CDN.")
elseif(SKBUILD_STATE STREQUAL "sdist" AND NOT uplot STREQUAL "${web}/vendor/uplot")
    # The sdist carries this copy, so that nothing built from it needs npm.
    configure_file("${uplot}/${uplot_script}" "${web}/vendor/uplot/${uplot_script}" COPYONLY)
    configure_file("${uplot}/LICENSE" "${web}/vendor/uplot/LICENSE" COPYONLY)
endif()

if(uplot AND SKBUILD)
    install(FILES "${uplot}/LICENSE" DESTINATION "${SKBUILD_METADATA_DIR}/licenses/uplot")
endif()

file(GLOB web_files CONFIGURE_DEPENDS "${web}/*.js" "${web}/*.css" "${web}/*.html" "${web}/*.svg")
list(FILTER web_files EXCLUDE REGEX "\\.config\\.js$")

# The values go in a file, so that a change in one of them also generates the source again.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/web_inputs.cmake" CONTENT "
set(files [==[${web_files}]==])
set(uplot [==[${uplot}]==])
set(uplot_script ${uplot_script})
set(uplot_url https://cdn.jsdelivr.net/npm/uplot@${uplot_version}/${uplot_script})
set(uplot_integrity ${uplot_integrity})
")
set(web_source "${PROJECT_BINARY_DIR}/web_files.c")
add_custom_command(OUTPUT "${web_source}"
                   COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
                   DEPENDS ${web_files} "${PROJECT_BINARY_DIR}/web_inputs.cmake"
                           "${CMAKE_CURRENT_LIST_DIR}/embed.cmake"
                   WORKING_DIRECTORY "${PROJECT_BINARY_DIR}" COMMENT "" VERBATIM)
