# Writes web_files.c in the build directory; see web.cmake.
include("${CMAKE_CURRENT_BINARY_DIR}/web_inputs.cmake")

if(uplot)
    file(READ "${uplot}/LICENSE" licence)
    file(READ "${uplot}/${uplot_script}" script)
    file(WRITE uplot.js "/*\n${licence}\n*/\n${script}")
    list(APPEND files "${CMAKE_CURRENT_BINARY_DIR}/uplot.js")
endif()

set(source "#include \"view/web.h\"\n")
set(table "")
foreach(path IN LISTS files)
    get_filename_component(name "${path}" NAME)
    string(MAKE_C_IDENTIFIER "file_${name}" identifier)
    file(READ "${path}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND source "static const unsigned char ${identifier}[] = {${bytes}0};\n")
    string(APPEND table "\"${name}\", (const char *)${identifier},\n")
endforeach()

file(WRITE web_files.c "${source}const char *const web_files[] = {\n${table}NULL};
const char web_uplot_url[] = \"${uplot_url}\";
const char web_uplot_integrity[] = \"${uplot_integrity}\";
")
