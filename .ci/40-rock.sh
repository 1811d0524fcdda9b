#!/usr/bin/env bash
# Installs the committed tree as a rock, by git URL, and uses it from outside the checkout.
./dev need luarocks liblua5.1-0-dev git libopenmpi-dev
./dev lint rocks/check_editor.lua # This installs the language server too.
PATH=${XDG_CACHE_HOME:-$HOME/.cache}/tnp-lint/bin:$PATH

git init --quiet --bare "$SCRATCH/tnp"
git -C "$SCRATCH/tnp" fetch --quiet --update-shallow "$PWD" HEAD:refs/tags/candidate
rockspec=$(rocks/release "git+file://$SCRATCH/tnp" candidate "$SCRATCH")
cp rocks/check_installed.lua rocks/check_editor.lua "$SCRATCH"
cd "$SCRATCH" || exit

export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=advice.detachedHead GIT_CONFIG_VALUE_0=false
export CMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$SCRATCH TMPDIR=$SCRATCH
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) luarocks --lua-version 5.1 --tree tree install "$rockspec" |
  grep -v -E '^(-- |\[ *[0-9]+%\])'
unset LUA_PATH LUA_CPATH
eval "$(luarocks --lua-version 5.1 --tree tree path)"
VK_ICD_FILENAMES=/nonexistent luajit check_installed.lua
luajit check_editor.lua "$PWD/tree/share/lua/5.1"
OMPI_MCA_pml=ob1 OMPI_MCA_btl=self luajit -e 'assert(require("tnp").distributed.init().size == 1)'

library=tree/lib/lua/5.1/libtnp.so
if nm -D --defined-only $library | grep -v ' tnp_'; then
  echo "only tnp_ symbols may be exported"
  exit 1
fi
if ldd $library | grep -i -E 'vulkan|mpi'; then
  echo "the library must load where Vulkan and MPI are not installed"
  exit 1
fi
