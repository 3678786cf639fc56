"""Builds programs against an installed libgputime, as its users do."""

import shutil
import subprocess
import sys

from harness import require

CMAKE = shutil.which("cmake") or f"{sys.prefix}/bin/cmake"


def check_that_c_and_cpp_find_the_library(machine, prefix):
    require(shutil.which("pkg-config") and shutil.which("c++"), "pkg-config and a C++ compiler")
    source = '#include <gputime.h>\nint main(void) { gputime_mark("linked"); return 0; }\n'
    for name in ("job.c", "job.cpp"):
        (machine.directory / name).write_text(source)
    (machine.directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.15)\nproject(job CXX)\n"
        "find_package(gputime 0.1 REQUIRED)\nadd_executable(job job.cpp)\n"
        "target_link_libraries(job PRIVATE gputime::gputime)\n"
    )
    package = next(prefix.glob("lib*/**/pkgconfig"))
    steps = f"""
        export PKG_CONFIG_PATH={package}
        cc -std=c99 -pedantic -Werror job.c $(pkg-config --cflags --libs gputime)
        {CMAKE} -B out -DCMAKE_PREFIX_PATH={prefix} && {CMAKE} --build out
        {prefix}/bin/gputime sh -c './a.out; out/job'
    """
    subprocess.run(["sh", "-ec", steps], env=machine.env, cwd=machine.directory, check=True)
    summary = machine.json("show")
    assert [(mark["name"], mark["count"]) for mark in summary["marks"]] == [("linked", 2)]
    assert summary["hooks"] == {"status": "unused", "notices": []}
