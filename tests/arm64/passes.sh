# shellcheck shell=bash disable=SC2034 # ./dev reads the lists
# What ./dev test-arm64 runs in which guest. A pass has a guest to itself, and as many run at once as there are CPUs.

SAMPLE_PACKAGES=(python3-pytest systemtap-sdt-dev grep sed mount procps util-linux binutils)
FULL_PACKAGES=(libc6-dbg libc++-dev libc++abi-dev libclang-rt-dev dwz elfutils gdb gzip jq strace xz-utils zstd)

PYTEST=(python3 -m pytest -q -p no:cacheprovider)

FIXTURES=tests/system/test_fixtures.py
# The system tests in which the processor plays a part.
SYSTEM_TESTS=(tests/system/test_{arm64_files,arm64_sites,bpf,every_line,generated_dwarf,perf_maps,persistent,places}.py
	tests/system/test_{presence,ptrace,record_attach,record_calls,record_stacks,thread_state}.py
	tests/system/test_{unfinished,unsafe_sites,writes}.py)
# These take minutes under emulation, or need packages that the guests lack.
UNFIT='not (eight_threads or hundred_attaches or come_and_go or random_programs or musl or perf_records)'

# sample NAME IN_VM_OPTIONS: the tests that tests/arm64/sample.txt lists under that name.
sample() {
	local tests
	mapfile -t tests < <(sed -n "/^\[$1\]/,/^\[/ s|^[a-z]|tests/&|p" tests/arm64/sample.txt)
	pass "$1" "$2 -t 900" PROBECTL_MATRIX=full "${PYTEST[@]}" "${tests[@]}"
}

plan_sample() {
	sample system-6.1 '-k 6.1'
	sample system-6.12 '-k 6.12'
	pass unit '-k 6.1' build-arm64/unit-tests
	sample kernel-6.1 '-k 6.1'
	sample kernel-6.12 '-k 6.12'
}

# All builds take half an hour a pass. What ptrace reads does not depend on the kernel, so it has them only once.
plan_full() {
	local series guest fixtures=("${PYTEST[@]}" "$FIXTURES")
	local -A ptrace_matrix=([6.1]=full [6.12]=one)
	for series in 6.1 6.12; do
		guest="-k $series -t 20000"
		pass "fixtures-kernel-$series" "$guest" PROBECTL_ENGINES=kernel "${fixtures[@]}"
		pass "fixtures-ptrace-$series" "$guest" PROBECTL_ENGINES=ptrace PROBECTL_MATRIX="${ptrace_matrix[$series]}" \
			"${fixtures[@]}"
		pass "fixtures-no-bpf-$series" "$guest" PROBECTL_ENGINES=kernel PROBECTL_MATRIX=one PROBECTL_NO_BPF=yes \
			"${fixtures[@]}"
		pass "system-$series" "$guest" "${PYTEST[@]}" "${SYSTEM_TESTS[@]}" -k "$UNFIT"
		pass "kernel-$series" "$guest" "${PYTEST[@]}" tests/kernel -k 'not test_fixture_passes'
		pass "generator-$series" "$guest" "${PYTEST[@]}" tests/system/test_generated.py
		pass "unit-$series" "$guest" build-arm64/unit-tests
	done
	pass large-pages '-k 16k -t 20000' PROBECTL_MATRIX=one "${fixtures[@]}" "${SYSTEM_TESTS[@]}" -k "$UNFIT"
	pass armv8.0 '-k 6.12 -p cortex-a57' PROBECTL_MATRIX=one "${fixtures[@]}" tests/system/test_arm64_sites.py
}

# pass NAME 'IN_VM_OPTION...' [VARIABLE=VALUE]... COMMAND...
pass() {
	[[ $1 =~ ${PROBECTL_PASSES:-.} ]] || return 0
	while (($(jobs -pr | wc -l) >= JOBS)); do wait -n || true; done
	say "starting $1"
	logs+=("build-arm64/logs/$1")
	local keeps_folders=PYTEST_ADDOPTS=--basetemp=build-arm64/tmp/$1 # or later passes would remove them
	# shellcheck disable=SC2086 # a list of words
	{ in_guest $2 env "$keeps_folders" "${@:3}" && echo 0 >&3 || echo 1 >&3; } &>"${logs[-1]}" 3>"${logs[-1]}.status" &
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
	local series log logs=() PROBECTL_ARM64_SYSTEM=$1 PROBECTL_NEWEST_GO=${PROBECTL_NEWEST_GO:+newest-go}
	# pytest rewrites each test file's bytecode, which takes a guest seconds. It finds these in __pycache__.
	PYTHONDONTWRITEBYTECODE='' PROBECTL_MATRIX=one "$PYTHON" -m pytest -p no:cacheprovider --collect-only tests/system \
		>/dev/null || true
	if [[ $2 == chosen ]]; then
		for series in $(tr , ' ' <<<"${PROBECTL_SERIES:-6.1,6.12}"); do
			run_counted in_guest -k "$series" "${PYTEST[@]}" "${@:3}"
		done
		return
	fi
	[[ -z ${PROBECTL_ACCEPT_DECLINES:-} ]] || die "two guests would garble the list of declines; name the tests"
	as_root rm -rf build-arm64/{logs,tmp/builds}
	mkdir -p build-arm64/{logs,tmp/builds}
	local PROBECTL_SHARED_BUILDS=$PWD/build-arm64/tmp/builds
	"plan_$2"
	((${#logs[@]})) || die "no pass matches PROBECTL_PASSES; tests/arm64/passes.sh has their names"
	wait
	for log in "${logs[@]}"; do run_counted show_log "$log"; done
}
