# Fish completion for zuno, which itself says what may come next.

function __zuno_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lines (command $words[1] _complete -- $words[2..] "$typed" 2>/dev/null)
    switch "$lines[1]"
        case words
            string join \n -- $lines[2..]
        case files
            __fish_complete_path "$typed"
        case directories
            __fish_complete_directories "$typed"
        case command
            set -a words "$typed"
            complete --do-complete=(string join ' ' -- $words[-$lines[2]..-1])
    end
end

complete --command zuno --no-files --arguments '(__zuno_complete)'
