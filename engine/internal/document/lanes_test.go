package document

import (
	"testing"

	"github.com/ethereum/go-ethereum/crypto"
	"pgregory.net/rapid"
)

func TestDocumentsHashTogetherAsTheyDoAlone(t *testing.T) {
	// The padding differs at a block's last byte, and at its end.
	length := rapid.OneOf(rapid.IntRange(0, 5*rate), rapid.SampledFrom([]int{0, rate - 1, rate, rate + 1, 2*rate - 1, 2 * rate}))
	document := rapid.Custom(func(t *rapid.T) []byte {
		n := length.Draw(t, "length")
		return rapid.SliceOfN(rapid.Byte(), n, n).Draw(t, "bytes")
	})
	rapid.Check(t, func(t *rapid.T) {
		documents := rapid.SliceOfN(document, 0, Lanes).Draw(t, "documents")
		hashes := HashTogether(documents...)
		for i, one := range documents {
			if want := crypto.Keccak256Hash(one).Hex(); hashes[i] != want {
				t.Fatalf("%d bytes in lane %d hash to %s, want %s", len(one), i, hashes[i], want)
			}
		}
	})
}
