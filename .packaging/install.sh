#!/bin/sh
# Installs a release of pgsandbox, after checking its SHA-256. `sh install.sh --help` says how.
set -eu

default_source=''
files='share/man/man1/pgsandbox.1 share/bash-completion/completions/pgsandbox
share/zsh/site-functions/_pgsandbox share/fish/vendor_completions.d/pgsandbox.fish'

usage() {
	cat <<'END'
Usage: sh install.sh [--prefix DIR] [--from DIR_OR_URL] [--version VERSION]

  --prefix    Where bin/ and share/ go. By default ~/.local, or /usr/local for root.
  --from      The release: a directory or an https URL that holds SHA256SUMS. By default
              this script's directory if it holds one, else PGSANDBOX_RELEASE_URL.
  --version   By default the newest that SHA256SUMS lists for this machine.
END
}

die() {
	printf 'install.sh: %s\n' "$1" >&2
	shift
	[ $# -eq 0 ] || printf '%s\n' "$@" >&2
	exit 1
}

read_flags() {
	prefix='' source='' version=''
	while [ $# -gt 0 ]; do
		flag=${1%%=*}
		case $1 in
		-h | --help) usage && exit ;;
		--prefix=* | --from=* | --version=*) value=${1#*=} ;;
		--prefix | --from | --version) value=${2:-} && [ -n "$value" ] && shift ;;
		*) die "unknown argument $1" "$(usage)" ;;
		esac
		shift
		case $value in
		'' | --*) die "$flag needs a value" ;;
		\~ | \~/*) value=$HOME${value#\~} ;;
		esac
		case $flag in
		--prefix) prefix=$value ;;
		--from) source=$value ;;
		--version) version=${value#v} ;;
		esac
	done
}

choose_places() {
	if [ -z "$prefix" ] && [ "$(id -u)" -eq 0 ]; then
		prefix=/usr/local
	fi
	prefix=${prefix:-${HOME:?is not set, so give --prefix}/.local}
	case $prefix in
	/*) prefix=${prefix%/} ;;
	*) prefix=$PWD/${prefix%/} ;;
	esac
	# From a pipe, $0 is the shell's name, and the current directory is no release.
	if [ -z "$source" ] && [ -f "$0" ] && [ -f "$(dirname -- "$0")/SHA256SUMS" ]; then
		source=$(dirname -- "$0")
	fi
	source=${source:-${PGSANDBOX_RELEASE_URL:-$default_source}}
	[ -n "$source" ] || die "no release is named, and there is no SHA256SUMS beside this script" \
		"Give --from DIR_OR_URL, or set PGSANDBOX_RELEASE_URL."
	source=${source%/}
}

is_loopback() {
	printf '%s\n' "$1" | grep -Eq '^http://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?(/|$)'
}

fetch() {
	case $source in
	https://* | http://*)
		case $source in
		http://*) is_loopback "$source" || die "plain HTTP is only for this machine; use https" ;;
		esac
		command -v curl >/dev/null || die "downloading needs curl" \
			"Install it, or fetch the release yourself and give --from DIR."
		curl -fsSLg --proto-redir =https --connect-timeout 30 --speed-limit 1 --speed-time 60 \
			--max-filesize 268435456 -o "$work/$1" "$source/$1"
		;;
	*) cp -- "${source#file://}/$1" "$work/$1" ;;
	esac || die "cannot get $1 from the release" "Check --from. Nothing was installed."
}

# Sets name and sum.
choose_archive() {
	arch=$(uname -m)
	listed=$(tr -d '\r' <"$work/SHA256SUMS" | sed -nE \
		"s/^([0-9a-fA-F]{64}) [ *](\.\/)?pgsandbox-([0-9][0-9A-Za-z.+-]*)-linux-$arch\.tar\.gz\$/\3 \1/p")
	[ -n "$listed" ] || die "SHA256SUMS lists no archive for linux-$arch" "Build from source instead."
	# With a tilde, sort puts 1.0.0-rc1 before 1.0.0.
	versions=$(echo "$listed" | cut -d ' ' -f 1 | tr - '~' | sort -uV | tr '~' -)
	version=${version:-$(echo "$versions" | tail -n 1)}
	sum=$(echo "$listed" | awk -v wanted="$version" '$1 "" == wanted { print tolower($2); exit }')
	[ -n "$sum" ] || die "the release has no version $version for linux-$arch" "It has:" "$versions"
	name=pgsandbox-$version-linux-$arch
}

package_of() {
	case $1 in
	libpq.*) echo libpq5 ;;
	libjson-c.*) echo libjson-c5 ;;
	libcrypto.*) echo libssl3 ;;
	libseccomp.*) echo libseccomp2 ;;
	libcap.*) echo libcap2 ;;
	libyaml-*) echo libyaml-0-2 ;;
	libz.*) echo zlib1g ;;
	esac
}

# Whether the loader's cache can be read, and lacks that library.
lacks() {
	known=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null) || return 1
	case $known in *"$1"*) return 1 ;; esac
}

missing_libraries() {
	LC_ALL=C ldd "$1" 2>/dev/null | awk '/=> not found/ { print $1 }'
	# The program loads libpq itself, so ldd does not list it.
	echo "$complaint" | grep -o 'libpq\.so\.[0-9]*' || ! lacks libpq.so.5 || echo libpq.so.5
}

check_runs() {
	complaint=$("$1" version 2>&1) && return
	missing=$(missing_libraries "$1" | sort -u | xargs)
	[ -n "$missing" ] || die "this build does not run here: $complaint" \
		"Build from source instead. Nothing was installed."
	packages=$(for library in $missing; do package_of "$library"; done | xargs)
	die "these shared libraries are missing: $missing" \
		"Install them${packages:+ (on Debian or Ubuntu: apt-get install $packages)}, and run this again." \
		"Nothing was installed."
}

advise() {
	echo "Installed pgsandbox $version as $prefix/bin/pgsandbox."
	case :$PATH: in
	*:"$prefix/bin":* | *:"$prefix/bin/":*)
		found=$(command -v pgsandbox) || true
		[ "$(realpath -- "$found")" = "$(realpath -- "$prefix/bin/pgsandbox")" ] ||
			echo "Note: $found comes before it on your PATH."
		;;
	*) echo "Note: $prefix/bin is not on your PATH." ;;
	esac
	if lacks libcurl.so.4; then
		echo "Note: libcurl.so.4 is missing. Only upgrade and telemetry need it."
	fi
	echo "Next: pgsandbox setup --client all"
}

main() {
	read_flags "$@"
	[ "$(uname -s)" = Linux ] || die "pgsandbox runs only on Linux"
	choose_places
	umask 022
	work=$(mktemp -d) staged=''
	trap 'rm -rf -- "$work" ${staged:+"$staged"}' EXIT
	trap 'exit 1' HUP INT TERM

	fetch SHA256SUMS
	choose_archive
	fetch "$name.tar.gz"
	[ "$(sha256sum <"$work/$name.tar.gz" | cut -d ' ' -f 1)" = "$sum" ] ||
		die "$name.tar.gz does not have the checksum that SHA256SUMS lists" \
			"Download both again. Nothing was installed."
	tar -xzf "$work/$name.tar.gz" --no-same-owner -C "$work"

	# Tried beside its final place: TMPDIR may forbid running programs, and a rename is atomic.
	{ mkdir -p "$prefix/bin" && staged=$(mktemp "$prefix/bin/.pgsandbox.XXXXXX"); } ||
		die "cannot write to $prefix/bin" "Give another --prefix, or run this as root."
	install -m 755 "$work/$name/bin/pgsandbox" "$staged"
	check_runs "$staged"
	for file in $files; do
		install -D -m 644 "$work/$name/$file" "$prefix/$file"
	done
	mv -fT "$staged" "$prefix/bin/pgsandbox"
	advise
}

# Last, so that a download which was cut short runs nothing.
main "$@"
