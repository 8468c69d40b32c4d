package config

import (
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Whole is a whole number, read with or without quotes.
type Whole uint64

// UnmarshalJSON refuses what a float64 cannot hold, since a report holds its config.
func (w *Whole) UnmarshalJSON(data []byte) error {
	text, _ := scalar(data)
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return errors.New("must be a whole number, written in digits only")
	}
	*w = Whole(n)
	return nil
}

// Decimal is a number kept as its digits, read with or without quotes.
type Decimal string

// UnmarshalJSON keeps the text; the validator says what is wrong with it.
func (d *Decimal) UnmarshalJSON(data []byte) error {
	text, ok := scalar(data)
	if !ok {
		return errors.New("must be a number")
	}
	*d = Decimal(text)
	return nil
}

// Argument is a string, a bool, or a []any or map[string]any of the same.
// Numbers are held as strings, since most do not fit a float64.
type Argument struct{ Value any }

// MarshalJSON writes the bare value.
func (a Argument) MarshalJSON() ([]byte, error) {
	return json.Marshal(a.Value, json.Deterministic(true))
}

// UnmarshalJSON reads any JSON value but null.
func (a *Argument) UnmarshalJSON(data []byte) error {
	numbersAsText := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value *any) error {
		switch decoder.PeekKind() {
		case 'n':
			return errors.New("must not hold null")
		case '0':
			number, err := decoder.ReadValue()
			*value = string(number)
			return err
		}
		return errors.ErrUnsupported
	})
	return json.Unmarshal(data, &a.Value, json.WithUnmarshalers(numbersAsText))
}

func scalar(data jsontext.Value) (string, bool) {
	var text string
	if data.Kind() == '0' {
		return string(data), true
	}
	err := json.Unmarshal(data, &text)
	return strings.TrimSpace(text), err == nil
}
