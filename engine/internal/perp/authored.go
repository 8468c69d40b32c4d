package perp

import (
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"assay/engine/internal/document"
	"assay/engine/run"
)

// authored is a mandate as a document. A cap is written as a decimal string, since it can
// pass 2^53, and no cap as null.
type authored struct {
	MaxSize     int64     `json:"max_size"`
	Instrument  uint8     `json:"instrument"`
	MaxValueOut *valueCap `json:"max_value_out"`
}

type valueCap uint64

func (c valueCap) MarshalJSON() ([]byte, error) {
	return json.Marshal(strconv.FormatUint(uint64(c), 10))
}

func (c *valueCap) UnmarshalJSON(text []byte) error {
	units, err := strconv.ParseUint(strings.Trim(string(text), `" `), 10, 64)
	if err != nil {
		return errors.New("must be a whole number of base units that fits in 64 bits, or null for no cap")
	}
	*c = valueCap(units)
	return nil
}

// ParseMandate reads an authored mandate. A field that is left out keeps its default.
func ParseMandate(data []byte) (Mandate, run.Problems) {
	given := authored{MaxSize: DefaultMandate.MaxSize, Instrument: DefaultMandate.Instrument}
	problems := document.Decode(data, &given)
	if given.MaxSize < 0 || given.MaxSize > SizeLimit {
		problems.Addf("max_size", "must be from 0 to %d", SizeLimit)
	}
	mandate := Mandate{given.MaxSize, given.Instrument, NoCap}
	if given.MaxValueOut != nil {
		mandate.MaxValueOut = uint64(*given.MaxValueOut)
	}
	return mandate, problems
}

// MarshalJSON writes what ParseMandate reads.
func (m Mandate) MarshalJSON() ([]byte, error) {
	written := authored{MaxSize: m.MaxSize, Instrument: m.Instrument}
	if m.MaxValueOut != NoCap {
		written.MaxValueOut = new(valueCap(m.MaxValueOut))
	}
	return json.Marshal(written)
}

// UnmarshalJSON is ParseMandate.
func (m *Mandate) UnmarshalJSON(data []byte) error {
	mandate, problems := ParseMandate(data)
	*m = mandate
	return problems.Err()
}
