#!/bin/sh
# Build a root file system for `docker import`, to stand in for an official image where none can be pulled.
#
#   infra/standin-image.sh OUT.tar DEBIAN,PACKAGES [PIP_REQUIREMENT ...]
#
# With requirements it stands in for python:3.11-slim: `python` and `pip` are in /usr/local/bin, and the
# requirements are installed already, since builds on such a machine have no network. Needs root and mmdebstrap.
set -eu

out=$1
packages=$2
shift 2
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

[ $# -eq 0 ] || packages="python3,python3-venv,libseccomp2,libstdc++6,netbase,tzdata${packages:+,$packages}"
mmdebstrap --quiet --variant=essential --include="$packages" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$root" "deb ${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)} bookworm main"

if [ $# -gt 0 ]; then
    site=/usr/local/lib/python3.11/site-packages
    chroot "$root" /usr/bin/python3 -m venv /usr/local
    # The host's pip, because it knows how this machine reaches its packages.
    "${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts --upgrade \
        --python-version 3.11 --only-binary :all: --target "$root$site" "$@"
    for script in "$root$site"/bin/*; do
        [ -f "$script" ] || continue
        sed -i '1s|^#!.*python.*|#!/usr/local/bin/python|' "$script"
        mv "$script" "$root/usr/local/bin/"
    done
    chroot "$root" /usr/local/bin/python -c "import compileall; compileall.compile_dir('$site', quiet=2)"
fi

tar -C "$root" -cf "$out.partial" .
mv "$out.partial" "$out"
