// A request makes hundreds of small allocations across threads, which the system allocator serves
// slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    thinktwice::main()
}
