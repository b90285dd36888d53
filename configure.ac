AC_PREREQ([2.69])
AC_INIT([probectl], [0.2.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])

# Files of every architecture can be read anywhere, but the code that handles running threads is the host's own.
AC_CANONICAL_HOST
AS_CASE([$host],
	[*x32|*ilp32], [AC_MSG_ERROR([probectl needs 64-bit pointers, which $host lacks])],
	[x86_64-*linux*|aarch64-*linux*], [],
	[AC_MSG_ERROR([probectl runs on Linux for x86-64 and arm64, and not on $host; doc/architecture.md says what a port takes])])
AM_CONDITIONAL([HOST_X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([HOST_AARCH64], [test "$host_cpu" = aarch64])
# The jump engine needs a compiler to the host's own code.
AM_CONDITIONAL([HAS_JUMP_ENGINE], [test "$host_cpu" = x86_64])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing (Debian: pkg-config; Fedora: pkgconf-pkg-config)])])
PKG_PROG_PKG_CONFIG

# Everything that is missing is named at once, at the end.
m4_define([MISSING], [missing="$missing $1" debian="$debian $2" fedora="$fedora $3"])
# NEED_MODULE(VARIABLE, MODULE, DEBIAN, FEDORA)
AC_DEFUN([NEED_MODULE], [PKG_CHECK_MODULES([$1], [$2],
	[DEPENDENCY_CFLAGS="$DEPENDENCY_CFLAGS $$1_CFLAGS" DEPENDENCY_LIBS="$DEPENDENCY_LIBS $$1_LIBS"],
	[MISSING([$2], [$3], [$4])])])
# NEED_HEADER(HEADER, DEBIAN, FEDORA, LIBS)
AC_DEFUN([NEED_HEADER], [AC_CHECK_HEADER([$1], [DEPENDENCY_LIBS="$DEPENDENCY_LIBS $4"], [MISSING([$1], [$2], [$3])])])

AS_IF([test -z "$PKG_CONFIG"], [MISSING([pkg-config], [pkg-config], [pkgconf-pkg-config])])
NEED_MODULE([LIBDW], [libdw], [libdw-dev], [elfutils-devel])
NEED_MODULE([LIBELF], [libelf], [libelf-dev], [elfutils-libelf-devel])
NEED_MODULE([TRACEFS], [libtracefs], [libtracefs-dev], [libtracefs-devel])
NEED_MODULE([TRACEEVENT], [libtraceevent], [libtraceevent-dev], [libtraceevent-devel])
NEED_MODULE([LIBBPF], [libbpf], [libbpf-dev], [libbpf-devel])
NEED_MODULE([ZLIB], [zlib], [zlib1g-dev], [zlib-devel])
NEED_MODULE([DEFLATE], [libdeflate], [libdeflate-dev], [libdeflate-devel])
NEED_MODULE([LZMA], [liblzma], [liblzma-dev], [xz-devel])
NEED_MODULE([ZSTD], [libzstd], [libzstd-dev], [libzstd-devel])
NEED_HEADER([Zydis/Zydis.h], [libzydis-dev], [zydis-devel], [-lZydis])
NEED_HEADER([jsmn.h], [libjsmn-dev], [jsmn-devel])
NEED_HEADER([uthash.h], [uthash-dev], [uthash-devel])
NEED_HEADER([elfutils/debuginfod.h], [libdebuginfod-dev], [elfutils-debuginfod-client-devel])
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [has_demangler=yes; break])
AS_IF([test "$has_demangler" = yes], [DEPENDENCY_LIBS="$DEPENDENCY_LIBS -liberty"],
	[MISSING([libiberty], [libiberty-dev], [binutils-devel])])
AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown])
AS_IF([test -z "$LOWDOWN"], [MISSING([lowdown], [lowdown], [lowdown])])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing:$missing
  Debian, Ubuntu: apt-get install$debian
  Fedora:         dnf install$fedora])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([ldexp], [m])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SUBST([DEPENDENCY_CFLAGS])
AC_SUBST([DEPENDENCY_LIBS])

PKG_CHECK_MODULES([CHECK], [check], [has_check=yes],
	[AC_MSG_WARN([without Check there are no unit tests (Debian: check; Fedora: check-devel)])])
AM_CONDITIONAL([HAS_CHECK], [test "$has_check" = yes])

# gcc clears a struct of a hundred bytes with rep stos, which takes so long to start that it is a tenth of a hit's cost.
TUNING_CFLAGS=-mmemset-strategy=libcall:-1:noalign
given_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS $TUNING_CFLAGS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [], [TUNING_CFLAGS=])
CFLAGS=$given_CFLAGS
AC_SUBST([TUNING_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
