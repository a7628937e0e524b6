#!/bin/sh
# Shows test selection and mutation testing on a copy of examples/java-shop. Usage: demo-jvm.sh PATH-OF-SIEVERT
set -eu

binary=$(realpath "${1:?give the path of the sievert binary}")
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")/../examples/java-shop/." "$copy"
cd "$copy"

say() { printf '\n# %s\n' "$1"; }
sievert() {
    echo "\$ sievert $*"
    "$binary" "$@"
}

say "The first run records what each test touches."
sievert test -- mvn -q test

say "A new comment changes no code, so no test runs."
sed -i '1i // Prices are in cents.' src/main/java/shop/Cart.java
sievert test -- mvn -q test

say "A new postage rate selects the one test that reads the file."
sed -i 's/NO=990/NO=1090/' src/main/resources/shop/rates.properties
sievert test -- mvn -q test
sievert why ShippingTest

say "A change to Discount reaches its own test, and the cart's."
sed -i 's/>= 10/> 9/' src/main/java/shop/Discount.java
sievert affected -- mvn -q test

say "Mutation testing shows what these tests would not notice."
sievert mutate
