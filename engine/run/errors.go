package run

import (
	"errors"
	"fmt"
	"strings"
)

// ErrUnavailable marks a passing fault: an endpoint or a registry gave no usable
// answer, and the same run may succeed later. Every other error is lasting.
var ErrUnavailable = errors.New("unavailable")

// Problem is one thing wrong with what a user submitted.
type Problem struct {
	// Field is a path such as "flows[0].amount", or empty for the whole document.
	Field   string `json:"field"`
	Message string `json:"message"`
}

// Problems is the error for bad input. It lists every problem that was found.
type Problems []Problem

// Addf appends a problem with the field at path.
func (p *Problems) Addf(path, format string, args ...any) {
	*p = append(*p, Problem{Field: path, Message: fmt.Sprintf(format, args...)})
}

// Err returns p as an error, or nil when it is empty.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Message
		if problem.Field != "" {
			lines[i] = problem.Field + ": " + problem.Message
		}
	}
	return strings.Join(lines, "\n")
}
