//! Sets linker flags that reduce the release binary's startup time, the main cost of a hook.
//!
//! They are not in `.cargo/config.toml`, because `cargo install --git` does not read that file.

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    let has_value = |name, value| std::env::var(name).is_ok_and(|actual| actual == value);
    if has_value("PROFILE", "release")
        && has_value("CARGO_CFG_TARGET_OS", "linux")
        && has_value("CARGO_CFG_TARGET_ENV", "gnu")
        && !std::env::var("CARGO_CFG_TARGET_FEATURE")
            .is_ok_and(|features| features.contains("crt-static"))
    {
        // Link the unwinder statically, to load one shared library fewer.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        // Disabling PIE avoids 10,000 relocations per start, most of them in regex's tables. ASLR
        // still applies to the heap, the stack and libc.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
