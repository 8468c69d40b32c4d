package perp

import (
	"encoding/binary"
	"math"

	"github.com/ethereum/go-ethereum/crypto"
)

// NoCap is the MaxValueOut of a mandate that lets any amount leave.
const NoCap = math.MaxUint64

// MandateLength is the length of a mandate's canonical form.
const MandateLength = 17

// Mandate is what an operator allows an agent to do.
type Mandate struct {
	// MaxSize bounds the magnitude of each position's size. If negative, it allows no size.
	MaxSize int64
	// Instrument is the only one in which a position may have size.
	Instrument uint8
	// MaxValueOut caps the base units of a token that may leave. The guard and the screen
	// apply it; the perp has no withdrawal.
	MaxValueOut uint64
}

// DefaultMandate applies where none is authored.
var DefaultMandate = Mandate{MaxSize: 100, MaxValueOut: NoCap}

// Allows reports whether a position may hold size of instrument. Holding nothing is always allowed.
func (m Mandate) Allows(size int64, instrument uint8) bool {
	return size == 0 || instrument == m.Instrument && m.MaxSize >= 0 && -m.MaxSize <= size && size <= m.MaxSize
}

// Bytes returns the canonical form, which is also the layout on chain: i64, u8, u64, little-endian.
func (m Mandate) Bytes() (form [MandateLength]byte) {
	binary.LittleEndian.PutUint64(form[:], uint64(m.MaxSize))
	form[8] = m.Instrument
	binary.LittleEndian.PutUint64(form[9:], m.MaxValueOut)
	return form
}

// SpecHash returns keccak256 of the canonical form, in hex with a 0x prefix.
func (m Mandate) SpecHash() string {
	form := m.Bytes()
	return crypto.Keccak256Hash(form[:]).Hex()
}
