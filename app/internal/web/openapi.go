package web

import (
	_ "embed"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
)

// openAPISource describes each route that all kinds share once, under everyKind.
//
//go:embed openapi.json
var openAPISource []byte

const everyKind = "/v1/KIND"

func (s *Site) openAPI(c echo.Context) error {
	var document struct {
		OpenAPI    string                    `json:"openapi"`
		Info       jsontext.Value            `json:"info"`
		Paths      map[string]jsontext.Value `json:"paths"`
		Components jsontext.Value            `json:"components"`
	}
	if err := json.Unmarshal(openAPISource, &document); err != nil {
		return err
	}
	for path, item := range document.Paths {
		if below, shared := strings.CutPrefix(path, everyKind); shared {
			delete(document.Paths, path)
			for _, kind := range s.Kinds {
				document.Paths[kind.API+below] = jsontext.Value(strings.ReplaceAll(string(item), "KIND", string(kind.Name)))
			}
		}
	}
	return JSON(c, http.StatusOK, document)
}
