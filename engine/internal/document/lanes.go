package document

import (
	"encoding/binary"

	"github.com/cloudflare/circl/simd/keccakf1600"
	"github.com/ethereum/go-ethereum/common"
)

// Lanes is how many documents HashTogether takes.
const Lanes = 4

// rate is the bytes that keccak256 absorbs between permutations (FIPS 202, with a capacity of 512 bits).
const rate = 136

// HashTogether returns the Hash of up to Lanes documents. With AVX2, they cost little more than the longest would alone.
func HashTogether(documents ...[]byte) []string {
	var sponges keccakf1600.StateX4
	// Word i of a lane's state is at Lanes*i + lane.
	words, hashes := sponges.Initialize(false), make([]string, len(documents))
	for offset, open := 0, len(documents); open > 0; offset += rate {
		for lane, document := range documents {
			if offset > len(document) {
				continue
			}
			block := document[offset:]
			if len(block) < rate {
				// Ethereum pads as Keccak's authors did, with 0x01 where SHA-3 has 0x06.
				var last [rate]byte
				last[copy(last[:], block)] = 0x01
				last[rate-1] |= 0x80
				block = last[:]
			}
			for i := range rate / 8 {
				words[Lanes*i+lane] ^= binary.LittleEndian.Uint64(block[8*i:])
			}
		}
		sponges.Permute()
		for lane, document := range documents {
			if left := len(document) - offset; 0 <= left && left < rate {
				var hash common.Hash
				for i := range common.HashLength / 8 {
					binary.LittleEndian.PutUint64(hash[8*i:], words[Lanes*i+lane])
				}
				hashes[lane], open = hash.Hex(), open-1
			}
		}
	}
	return hashes
}
