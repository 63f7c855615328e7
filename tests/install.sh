#!/bin/sh
# After `make install`, programs outside the checkout build and run; `make uninstall` takes it all away again.
# shellcheck disable=SC2046 # pkg-config's output is meant to be split
. tests/support/script.sh

case $CFLAGS in
*-fsanitize* | *--coverage*)
    echo "Skipped: an instrumented build is not one to install"
    exit 0
    ;;
esac

prefix=$scratch/prefix
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
STRICT='-Wall -Wextra -Wpedantic -Werror'

run_make() {
    MAKEFLAGS='' make -s -C "$root" BUILD="${WPCRON_BUILD:-build}" "$@"
}

greets() {
    "$@" >out
    contains out '^Hello, world'
}

compile() {
    # shellcheck disable=SC2086
    "$@" $STRICT -o host
}

a_c_program_links_the_shared_library() {
    compile cc -std=c99 "$root/examples/hello.c" $(pkg-config --cflags --libs wpcron)
    readelf -d host >dynamic
    contains dynamic 'NEEDED.*\[libwpcron\.so\.[0-9]*\]'
    greets env LD_LIBRARY_PATH="$prefix/lib" ./host
}

a_c_program_links_statically() {
    compile cc -static "$root/examples/hello.c" $(pkg-config --static --cflags --libs wpcron)
    greets ./host
}

# It includes every header and refers to every export, so a name that lacks C linkage fails to link.
write_cpp_host() {
    (cd "$prefix/include" && printf '#include <%s>\n' wpcron.h wpcron/*.h)
    echo '#include <cstdio>'
    echo 'void (*volatile kept)();'
    echo 'int main() {'
    nm -D --defined-only "$@" | awk '$2 == "T" { print "kept = reinterpret_cast<void (*)()>(" $3 ");" }'
    cat <<'END'
        wpcron *cron = nullptr;
        wpcron_options options{};
        options.path = "schedule";
        auto greet = [](wpcron *, const wpcron_event *, void *) { return int(std::puts("Hello, world") < 0); };
        return wpcron_open(&cron, &options) || wpcron_add_action(cron, "greet", greet, nullptr, 10) ||
            wpcron_schedule_single_event(cron, wpcron_now(cron), "greet", nullptr) ||
            wpcron_run_due(cron, nullptr) != 1 || wpcron_close(cron);
    }
END
}

installed_parts() {
    basename -s .pc "$prefix"/lib/pkgconfig/*.pc
}

a_cpp_program_links_every_shared_library() {
    write_cpp_host "$prefix"/lib/*.so >host.cpp
    compile c++ -std=c++23 host.cpp $(pkg-config --cflags --libs $(installed_parts))
    greets env LD_LIBRARY_PATH="$prefix/lib" ./host
}

# Debian's libpq has no complete static form, so here only our own archives are linked in.
a_cpp_program_links_every_archive() {
    write_cpp_host "$prefix"/lib/*.so >host.cpp
    mkdir archives
    cp "$prefix"/lib/*.a archives
    compile c++ host.cpp -Larchives \
        $(pkg-config --cflags --libs $(installed_parts) $(pkg-config --print-requires-private $(installed_parts)))
    same "$(readelf -d host | grep -c libwpcron)" 0
    greets ./host
}

a_cpp_program_links_statically() {
    write_cpp_host "$prefix/lib/libwpcron.so" >host.cpp
    compile c++ -static host.cpp $(pkg-config --static --cflags --libs wpcron)
    greets ./host
}

# A host chooses its own standard, so the headers ask less than the library's source does.
each_header_compiles_alone() {
    for header in "$prefix"/include/wpcron.h "$prefix"/include/wpcron/*.h; do
        compile cc -std=c99 -fsyntax-only -x c "$header" $(pkg-config --cflags wpcron)
        compile c++ -std=c++11 -fsyntax-only -x c++ "$header" $(pkg-config --cflags wpcron)
    done
}

cmake_finds_it() {
    cp "$root/examples/hello.c" .
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 4.4)
project(host C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WPCRON REQUIRED IMPORTED_TARGET wpcron)
add_executable(host hello.c)
target_link_libraries(host PkgConfig::WPCRON)
END
    PKG_CONFIG_PATH='' cmake -S . -B out.d -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    MAKEFLAGS='' cmake --build out.d >/dev/null
    greets out.d/host
}

the_program_sees_what_a_host_scheduled() {
    [ -x "$build/wpcron" ] || skip "the wpcron program was not built"
    compile cc "$root/examples/hello.c" $(pkg-config --cflags --libs wpcron) -Wl,-rpath,"$prefix/lib"
    greets ./host
    same "$("$prefix/bin/wpcron" --store=schedule event list --field=hook)" greet
}

destdir_stages_without_showing_in_the_files() {
    run_make install DESTDIR="$PWD/a stage" PREFIX=/opt/wpcron
    same "$(ls -A 'a stage')" opt
    contains 'a stage/opt/wpcron/lib/pkgconfig/wpcron.pc' '^prefix=/opt/wpcron$'
    test -f 'a stage/opt/wpcron/lib/libwpcron.so'
    test -f 'a stage/opt/wpcron/share/man/man3/wpcron_tick.3'
    run_make uninstall DESTDIR="$PWD/a stage" PREFIX=/opt/wpcron
    same "$(find 'a stage' ! -type d)" ''
}

uninstall_removes_ours_and_nothing_else() {
    touch "$prefix/lib/libother.so"
    run_make uninstall PREFIX="$prefix"
    same "$(cd "$prefix" && find . ! -type d -o -name '*wpcron*')" ./lib/libother.so
}

run_make install PREFIX="$prefix" || exit 1
run_cases \
    a_c_program_links_the_shared_library \
    a_c_program_links_statically \
    a_cpp_program_links_every_shared_library \
    a_cpp_program_links_every_archive \
    a_cpp_program_links_statically \
    each_header_compiles_alone \
    cmake_finds_it \
    the_program_sees_what_a_host_scheduled \
    destdir_stages_without_showing_in_the_files \
    uninstall_removes_ours_and_nothing_else
