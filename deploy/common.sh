# Shared by start, test and CI. Sourced from the repository's root.

have() { command -v "$1" >/dev/null 2>&1; }

# Runs a command as root, asking first if that takes sudo.
as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; return; fi
  if [ "${CI:-}" != true ]; then
    printf 'Run `sudo %s`? [y/N] ' "$*" >&2
    read -r answer || answer=
    case "$answer" in [yY]*) ;; *) echo "Not run. Run it yourself, then try again." >&2; exit 3 ;; esac
  fi
  sudo "$@"
}

install_packages() {
  echo "Installing $*" >&2
  if have apt-get; then
    as_root sh -c "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $* >/dev/null"
  elif have dnf; then as_root dnf install -y "$@"
  elif have zypper; then as_root zypper install -y "$@"
  elif have pacman; then as_root pacman -S --needed --noconfirm "$@"
  else echo "Install these with your package manager, then try again: $*" >&2; exit 3
  fi
}

# Puts the locked packages into .venv. Arguments go to `uv sync`.
install_python_packages() {
  PATH="$PATH:$PWD/.tools/bin"
  if ! uv --version >/dev/null 2>&1; then
    echo "Installing uv into .tools" >&2
    if python3 -m pip --version >/dev/null 2>&1; then
      python3 -m pip install --quiet --upgrade --target .tools uv
    else
      curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL="$PWD/.tools/bin" sh
    fi
    PATH="$PWD/.tools/bin:$PATH"
  fi
  uv sync --frozen --inexact --quiet "$@"
  PATH="$PWD/.venv/bin:$PATH"
}
