package document

import (
	"strings"

	"assay/engine/run"
)

// Under returns the problems of a part of a document, with their paths from the whole.
func Under(path string, problems run.Problems) (moved run.Problems) {
	for _, problem := range problems {
		moved.Addf(strings.TrimSuffix(path+"."+problem.Field, "."), "%s", problem.Message)
	}
	return moved
}
