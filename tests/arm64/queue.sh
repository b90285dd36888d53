# shellcheck shell=bash
# Runs a command on the other side of a shared folder: the tests in the guest, and their compilers on the host.
#
# A job is a few files with one stem. The client writes JOB.words (the folder to start in, then the command) and then
# JOB.new. The server appends to JOB.out and JOB.err, and ends by writing JOB.status. JOB.drop asks it to remove the
# files, and to kill the command if that still runs. Both sides poll. The client keeps to bash's builtins, since a new
# process costs a guest 60 ms.

nap() {
	[[ -n ${never_readable:-} ]] || exec {never_readable}<> <(:)
	read -r -t "$1" -u "$never_readable" || true
}

# run_job JOB RUNNER...
run_job() {
	local words status=0
	mapfile -d '' words <"$1.words"
	(cd "${words[0]}" && "${@:2}" "${words[@]:1}") <"$1.in" >>"$1.out" 2>>"$1.err" || status=$?
	echo $status >"$1.status"
}

# serve_queue QUEUE SECONDS RUNNER...: for ever, gives each job's command to RUNNER.
serve_queue() {
	local file
	local -A groups
	shopt -s nullglob
	set -m # each job has its own process group, and does not ignore SIGINT
	for (( ; ; )); do
		for file in "$1"/*.new; do
			rm "$file"
			run_job "${file%.*}" "${@:3}" &
			groups[${file%.*}]=$!
		done
		for file in "$1"/*.drop; do
			[[ -e ${file%.*}.status ]] || kill -KILL -- "-${groups[${file%.*}]}" || true
			rm "${file%.*}".*
		done
		nap "$2"
	done
}

pass_on() {
	local text
	while IFS= read -r -d '' -u "$1" text; do printf '%s\0' "$text"; done
	printf %s "$text"
}

# submit_job QUEUE INPUT IS_SERVED COMMAND...: returns the command's status, or 125 once the command IS_SERVED fails.
submit_job() {
	local job=$1/$$-$RANDOM out err status=''
	printf '%s\0' "$PWD" "${@:4}" >"$job.words"
	if [[ $2 == /dev/null ]]; then : >"$job.in"; else cat "$2" >"$job.in"; fi
	exec {out}<>"$job.out" {err}<>"$job.err"
	trap ': >"$job.drop"; exit 130' INT TERM
	: 2>/dev/null >"$job.new" || true # a guest's open fails if the host has taken the file already
	while [[ -z $status ]]; do
		nap 0.03
		if [[ -s $job.status ]]; then read -r status <"$job.status"; elif ! "$3"; then status=125; fi
		pass_on "$out"
		pass_on "$err" >&2
	done
	trap - INT TERM
	: >"$job.drop"
	return "$status"
}
