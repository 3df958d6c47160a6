fn main() -> std::process::ExitCode {
    linkfarm::main()
}
