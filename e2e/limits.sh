#!/usr/bin/env bash
# Measures how long input past each limit takes to be refused, within 512 MiB of address space:
# as a file by `check`, and as a review by `serve`. Then it measures `export` over many objects.
# Needs GNU time, openssl and curl.
set -euo pipefail
programs=$(realpath "${1:?usage: $0 FOLDER-OF-BOTH-PROGRAMS}")
webhook=$programs/kollect-webhook
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$scratch"' EXIT
cd "$scratch"

# repeat COUNT TEXT: a # in TEXT becomes the number of the repetition.
repeat() {
  awk -v count="$1" -v text="$2" 'BEGIN {
    at = index(text, "#")
    for (i = 0; i < count; i++) printf "%s", at ? substr(text, 1, at - 1) i substr(text, at + 1) : text
  }'
}
letters() { head -c "$1" /dev/zero | tr '\0' a; }

# Each wraps its standard input.
wrap() { printf '%s' "$1"; cat; printf '%s' "$2"; }
resource() {
  wrap '{"apiVersion":"kollect.dev/v1alpha1","kind":"'"$1"'","metadata":{"name":"a"},"spec":{' '}}'
}
profile() { wrap '"targetGVK":{"version":"v1","kind":"Pod"},'"$1" "$2" | resource KollectProfile; }
attribute() { profile '"attributes":[{"name":"a","path":"' '"}]'; }

capped() (
  ulimit -v 524288
  exec "$@"
)

# expect TEXT: the last answer must name this cause.
expect() { grep -qF -- "$1" answer || { echo "expected '$1' in: $(head -c 500 answer)" >&2; exit 1; }; }

# by_check NAME CAUSE, with the manifest on standard input.
by_check() {
  cat >manifest
  capped env time -q -o usage -f '%e %M' "$webhook" check manifest >answer || [[ $? == 1 ]]
  expect "$2"
  awk -v name="$1" '{ printf "check   %-40s %5.2f s %4d MiB\n", name, $1, $2 / 1024 }' usage
}

# by_serve NAME CAUSE, with a profile on standard input. The memory is the server's peak so far.
by_serve() {
  wrap '{"request":{"uid":"u","kind":{"group":"kollect.dev","kind":"KollectProfile"},"object":' '}}' >review
  curl -sS --noproxy '*' --cacert tls.crt -o answer -w '%{time_total} ' \
    -H 'Content-Type: application/json' --data-binary @review "https://$host:9443/validate" >usage
  expect "$2"
  awk '/^VmHWM/ { print $2 }' "/proc/$server/status" >>usage
  awk -v name="$1" '{ printf "review  %-40s %5.2f s %4d MiB\n", name, $1, $2 / 1024 }' usage
}

by_both() {
  by_check "$@"
  by_serve "$@" <manifest
}

# A profile's review asks nothing of the API server, so the kubeconfig names the server itself.
host=127.77.$((RANDOM % 256)).$((RANDOM % 254 + 1))
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=limits -addext "subjectAltName=IP:$host" \
  -keyout tls.key -out tls.crt 2>/dev/null
cat >kubeconfig <<END
current-context: none
contexts: [{name: none, context: {cluster: none}}]
clusters: [{name: none, cluster: {server: "http://$host:8080"}}]
END
(
  ulimit -v 524288
  KUBECONFIG=kubeconfig exec "$webhook" serve --cert-dir . --listen "$host:9443" \
    --http-address "$host:8080" --shutdown-delay 0s >log 2>&1
) &
server=$!
until grep -qs listening log; do
  kill -0 "$server" 2>/dev/null || { cat log >&2; exit 1; }
  sleep 0.1
done

repeat 30000 '{"name":"a#","path":"cel:1 + 1"},' | profile '"attributes":[' '{}]' | by_both '30,000 attributes' 256
repeat 150000 '"/a#",' | profile '"export":{"mode":"Resource","prune":{"jsonPointers":[' '"/a"]}}' |
  by_both '150,000 prune rules' 256
letters 2000000 | wrap cel: '' | attribute | by_both 'an expression of 2 MB' 4096
{ repeat 2000 '('; repeat 2000 ')'; } | wrap cel: '' | attribute | by_both '2,000 nested brackets' 32
repeat 90000 '"attribute#":0,' | profile '' '"z":0' | by_both '90,000 unknown fields' 'unknown field'
repeat 65000 '{"a":{}},' | profile '"a":[' '0]' | by_both '65,000 maps in an unknown field' 'unknown field'
repeat 400000 0, | profile '"a":[' '0]' | by_both '400,000 values' 200,000
repeat 1000000 '[' | profile '"a":' '' | by_check 'a million levels of JSON' 128
{ repeat 50000 '['; repeat 50000 ']'; } | profile '"a":' '' | by_serve '50,000 levels of JSON' 128
letters 100000000 | attribute | by_both 'a string of 100 MB' '8 MiB'

repeat 15000 '{"gvk":{"version":"v1","kind":"Pod"}},' | wrap '"profileRef":"a","resourceRules":[' '{}]' |
  resource KollectTarget | by_check '15,000 resourceRules' 256
repeat 90000 '"a#":"b",' | wrap '"targetSelector":{"matchLabels":{' '"z":""}}' |
  resource KollectInventory | by_check 'a selector of 90,000 labels' 1024
repeat 150000 '"a#",' | wrap '"sinkRefs":[' '"z"]' | resource KollectInventory | by_check '150,000 sinks' 20
letters 7000000 | attribute | by_check 'a resource of 7 MB' '3 MiB'
repeat 10000000 0, | profile '"a":[' '0]' | by_check 'ten million values of JSON' 500,000
repeat 10000000 0, | wrap '[' '0]' | by_check 'ten million values of YAML on one line' 500,000
repeat 5000000 'a#: b\n' | by_check 'five million keys of YAML' 500,000
letters 100000000 | wrap 'a: ' '' | by_check 'a YAML scalar of 100 MB' '8 MiB'
repeat 1000000 '[' | by_check 'a million levels of YAML in brackets' 128
repeat 1000000 '- ' | by_check 'a million levels of YAML in blocks' 128
{
  echo 'a0: &a0 x'
  for level in {1..30}; do echo "a$level: &a$level [$(repeat 10 "*a$((level - 1)),")]"; done
} | by_check 'aliases for 10^30 values' aliases

printf '"attributes":[{"name":"node","path":"$.spec.nodeName"}]' | profile '' '' >profile.json
pod='{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a#","namespace":"default"},"spec":{"nodeName":"n"'
repeat 100000 "$pod$(repeat 100 ",\"field#\":\"$(letters 56)\"")}}," | head -c -1 |
  wrap '{"apiVersion":"v1","kind":"List","items":[' ']}' >pods.json
env time -o usage -f '%e %M' "$programs/kollect-collector" export -c profile.json --objects pods.json -o ndjson >rows
awk -v name="$(wc -l <rows) rows from $(du -m pods.json | cut -f1) MiB" \
  '{ printf "export  %-40s %5.2f s %4d MiB\n", name, $1, $2 / 1024 }' usage
