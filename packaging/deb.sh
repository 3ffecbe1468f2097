#!/usr/bin/env bash
# Makes a Debian package of a finished build, and prints its path.
# usage: deb.sh BUILD_DIRECTORY OUTPUT_DIRECTORY     (the build's prefix must be /usr)
set -euo pipefail
umask 022

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
build=$(readlink -f "$1")
output=$(readlink -f "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/debian/zuno

meson install -C "$build" --no-rebuild --quiet --strip --destdir "$tree"
install -Dm644 -t "$tree/usr/share/doc/zuno" "$here"/../docs/*.md
install -Dm644 -t "$tree/usr/share/doc/zuno/internals" "$here"/../docs/internals/*.md
install -Dm644 -t "$tree/usr/share/doc/zuno/images" "$here"/../docs/images/*
install -Dm755 -t "$tree/DEBIAN" "$here"/{postinst,prerm,postrm}
gzip -9nr "$tree/usr/share/man"

version=$("$tree/usr/bin/zunod" --version)
version=${version##* }
cp "$here/control" "$work/debian/control"
cat >"$work/debian/changelog" <<-EOF
	zuno ($version) unstable; urgency=medium

	  * Version $version.

	 -- $(sed -n 's/^Maintainer: //p' "$here/control")  $(date -R)
EOF

cd "$work"
dpkg-shlibdeps "$tree"/usr/bin/* >&2
dpkg-gencontrol -P"$tree" >&2
package=$output/zuno_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group --build "$tree" "$package" >/dev/null
echo "$package"
