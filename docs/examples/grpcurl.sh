#!/bin/sh
# Usage: grpcurl.sh [HOST:PORT]
set -e
server=${1:-127.0.0.1:7411}
call() { grpcurl -plaintext -d "$2" "$server" "engram.v1.EngramService/$1"; }

call CreateMemory '{"spec": {"name": "curl-example", "key_bits": 6, "value_bits": 4}}'
call Store '{"memory": "curl-example", "items": [
  {"id": "a", "key": {"text": "001011"}, "value": {"text": "1001"}},
  {"id": "b", "key": {"text": "110100"}, "value": {"text": "0110"}}]}'
call Recall '{"memory": "curl-example", "cues": [{"text": "001111"}]}'   # output 1001
call Complete '{"memory": "curl-example", "cues": [{"text": "11????"}]}' # key 110100
call DropMemory '{"memory": "curl-example"}'
