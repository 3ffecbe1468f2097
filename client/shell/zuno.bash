# Bash completion for zuno, which itself says what may come next.

_zuno() {
	local line=${COMP_LINE:0:COMP_POINT} words lines
	# COMP_WORDS splits --flag=value in three. Without -r, a backslash protects a space.
	# shellcheck disable=SC2162
	read -a words <<<"$line"
	[[ $line == *[^\\][[:space:]] ]] && words+=("")
	mapfile -t lines < <("$1" _complete -- "${words[@]:1}" 2>/dev/null)
	COMPREPLY=()
	case ${lines[0]-} in
	words)
		lines=("${lines[@]%%$'\t'*}")
		COMPREPLY=("${lines[@]:1}")
		[[ $COMP_WORDBREAKS != *=* ]] || COMPREPLY=("${COMPREPLY[@]#--*=}")
		;;
	files) compopt -o default ;;
	directories) compopt -o dirnames ;;
	command)
		if ((lines[1] == 1)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$2")
		fi
		compopt -o default
		;;
	esac
}

complete -F _zuno zuno
