#!/usr/bin/env bash
# Builds inferwatch-VERSION-TARGET.tar.gz and its checksum, and prints the tarball's path. It unpacks over /usr/local.
#   scripts/package.sh [FOLDER [BINARY]]     FOLDER is dist by default; BINARY saves the release build
set -euo pipefail
folder=$(realpath -m "${1:-dist}")
binary=${2:+$(realpath "$2")}
cd "$(dirname "$0")/.."

if [[ -z $binary ]]; then
    env -u INFERWATCH_NO_WEB cargo build --release --locked --bin inferwatch
    binary=${CARGO_TARGET_DIR:-target}/release/inferwatch
fi
name=$("$binary" --version | tr ' ' -)-$(rustc --print host-tuple)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/$name
manual=$root/share/doc/inferwatch

install -D "$binary" "$root/bin/inferwatch"
install -D -m 644 -t "$root/lib/systemd/system" packaging/systemd/*.service
install -D -m 644 packaging/sysusers.conf "$root/lib/sysusers.d/inferwatch.conf"
for completion in bash:bash-completion/completions/inferwatch zsh:zsh/site-functions/_inferwatch \
    fish:fish/vendor_completions.d/inferwatch.fish; do
    "$binary" completions "${completion%%:*}" | install -D -m 644 /dev/stdin "$root/share/${completion#*:}"
done
mkdir -p "$manual" "$folder"
cp -r --parents README.md LICENSE docs examples static/demo/README.md "$manual"
scripts/list-licences.py >"$manual/THIRD-PARTY.txt"

tar --create --gzip --file "$folder/$name.tar.gz" --directory "$scratch" --sort name --owner 0 --group 0 \
    --mode go-w,a+rX "$name"
(cd "$folder" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$folder/$name.tar.gz"
