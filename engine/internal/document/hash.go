// Package document reads the JSON that people submit and writes the JSON that is hashed.
package document

import (
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Canonical returns v in RFC 8785 form. That form reads every number as a float64,
// so an integer that can pass 2^53 must be held as a decimal string.
func Canonical(v any) (jsontext.Value, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	return value, value.Canonicalize()
}

// Hash returns keccak256 of canonical, in hex with a 0x prefix.
func Hash(canonical []byte) string {
	return crypto.Keccak256Hash(canonical).Hex()
}
