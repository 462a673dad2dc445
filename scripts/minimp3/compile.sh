#!/bin/sh
# Makes minimp3.wasm, which is committed so that building Tutti needs no C compiler.
# The source is minimp3 as miniaudio.h maintains it: Debian 13's libminiaudio-dev 0.11.22. The committed file was
# compiled with Debian 12's clang, lld and wasi-libc.
#
# Usage: scripts/minimp3/compile.sh [MINIAUDIO_H [OUTPUT]]
set -eu
# miniaudio includes this header even when it uses no threads, and WASI has none.
empty=$(mktemp -d)
trap 'rm -r "$empty"' EXIT
touch "$empty/pthread.h"
clang --target=wasm32-wasi -O2 -mbulk-memory -nostdlib -I"$empty" -x c "${1:-/usr/include/miniaudio.h}" \
  -DMINIAUDIO_IMPLEMENTATION -DMA_DR_MP3_FLOAT_OUTPUT -DMA_NO_DEVICE_IO -DMA_NO_ENGINE -DMA_NO_NODE_GRAPH \
  -DMA_NO_RESOURCE_MANAGER -DMA_NO_RUNTIME_LINKING -DMA_NO_THREADING -DMA_NO_PTHREAD_IN_HEADER \
  -Wl,--no-entry,--strip-all,--stack-first,--initial-memory=131072 \
  -Wl,--export=ma_dr_mp3dec_decode_frame,--export=__heap_base \
  -o "${2:-$(dirname "$0")/minimp3.wasm}"
