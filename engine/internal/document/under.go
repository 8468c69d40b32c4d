package document

import (
	"strings"

	"assay/engine/run"
)

// Under returns the problems of a part of a document, with their paths from the whole.
func Under(path string, problems run.Problems) (moved run.Problems) {
	for _, problem := range problems {
		if problem.Field != "" && !strings.HasPrefix(problem.Field, "[") {
			problem.Field = "." + problem.Field
		}
		moved = append(moved, run.Problem{Field: path + problem.Field, Message: problem.Message})
	}
	return moved
}
