# shellcheck shell=bash
# Sourced by the other scripts. Sets FIRMA_TESTBED to the directory that contains the tests' tools.
export FIRMA_TESTBED=${FIRMA_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/firma-tests}
