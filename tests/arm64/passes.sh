# shellcheck shell=bash disable=SC2034 # ./dev reads the lists
# What ./dev test-arm64 runs in which guest. A pass has a guest to itself, and as many run at once as there are CPUs.

SAMPLE_PACKAGES=(python3-pytest systemtap-sdt-dev grep sed mount procps util-linux binutils)
FULL_PACKAGES=(libc6-dbg libc++-dev libc++abi-dev libclang-rt-dev dwz elfutils gdb gzip jq strace xz-utils zstd)

PYTEST=(python3 -m pytest -q -p no:cacheprovider)

plan_sample() { :; }
plan_full() { :; }

# pass NAME 'IN_VM_OPTION...' [VARIABLE=VALUE]... COMMAND...
pass() {
	while (($(jobs -pr | wc -l) >= JOBS)); do wait -n || true; done
	say "starting $1"
	logs+=("build-arm64/logs/$1")
	# shellcheck disable=SC2086 # a list of words
	{ in_guest $2 env "${@:3}" && echo 0 >&3 || echo 1 >&3; } &>"${logs[-1]}" 3>"${logs[-1]}.status" &
}

show_log() {
	echo "== ${1##*/}"
	cat "$1"
	return "$(<"$1.status")"
}

in_guest() {
	local name settings=()
	for name in ${!PROBECTL_@}; do settings+=("$name=${!name}"); done
	as_root env PATH="$PATH" HOME="$HOME" CI="${CI:-}" PROBECTL="$PWD/build-arm64/probectl" "${settings[@]}" \
		tests/arm64/in-vm "$@"
}

# run_in_guests SYSTEM sample|full|chosen PYTEST_OPTION...
run_in_guests() {
	local series log logs=() PROBECTL_ARM64_SYSTEM=$1
	# pytest rewrites each test file's bytecode, which takes a guest seconds. It finds these in __pycache__.
	PYTHONDONTWRITEBYTECODE='' PROBECTL_MATRIX=one "$PYTHON" -m pytest -p no:cacheprovider --collect-only tests/system \
		>/dev/null || true
	if [[ $2 == chosen ]]; then
		for series in $(tr , ' ' <<<"${PROBECTL_SERIES:-6.1,6.12}"); do
			run_counted in_guest -k "$series" "${PYTEST[@]}" "${@:3}"
		done
		return
	fi
	as_root rm -rf build-arm64/{logs,tmp/builds}
	mkdir -p build-arm64/{logs,tmp/builds}
	local PROBECTL_SHARED_BUILDS=$PWD/build-arm64/tmp/builds
	"plan_$2"
	wait
	for log in "${logs[@]}"; do run_counted show_log "$log"; done
}
