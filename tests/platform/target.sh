# shellcheck shell=bash
# Sets `target` to the Cargo arguments that build for the triple $1.
#
# If rustup has not installed the target's standard library, it is built from source, which requires the compiler of
# the same release. conda-forge's newest release is older than forge's Rust, so features stabilized since then are
# enabled, and a copy of the lock file selects the last typed-index-collections that this compiler can build.
target=(--target "$1")
if [ ! -d "$(rustc --print target-libdir --target "$1")" ]; then
  version=1.96.0
  stable_since=bool_to_result,int_format_into,int_lowest_highest_one,isolate_most_least_significant_one
  stable_since+=,result_option_map_or_default,trim_prefix_suffix
  rust=$PWD/target/rust-$version
  [ -d "$rust" ] || micromamba create -q -y -p "$rust" -c conda-forge --no-deps \
    "rust=$version" "rust-src=$version" "rust-std-$(rustc --print host-tuple)=$version"
  export PATH=$rust/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$PWD/target/cross
  export CARGO_UNSTABLE_LOCKFILE_PATH=true CARGO_RESOLVER_LOCKFILE_PATH=$CARGO_TARGET_DIR/Cargo.lock
  mkdir -p "$CARGO_TARGET_DIR"
  cp Cargo.lock "$CARGO_RESOLVER_LOCKFILE_PATH"
  cargo update -q typed-index-collections --precise 3.5.0
  target+=(-Zbuild-std --ignore-rust-version -Zprofile-rustflags
    --config "profile.dev.package.dsh-forge.rustflags=['-Zcrate-attr=feature($stable_since)', '-Aunused-features']")
fi
