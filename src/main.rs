fn main() -> std::process::ExitCode {
    gridmatch::command_line()
}
