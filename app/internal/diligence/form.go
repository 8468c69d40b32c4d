package diligence

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"assay/app/internal/web"
	"assay/engine/jupiter"
	"assay/engine/run"
	"assay/views/gallery"
)

func (d desk) submit(s *web.Section, c echo.Context) error {
	values := c.Request().PostForm
	again := func(problems run.Problems) templ.Component {
		// The form comes back even where the gallery cannot be read.
		entries, err := curated(s, c)
		if err != nil {
			entries = nil
		}
		return gallery.ListPage(entries, values, problems)
	}
	input, err := d.input(read(values))
	if err != nil {
		return web.Again(c, err, again)
	}
	return s.Submit(c, input, again)
}

var (
	walletText = regexp.MustCompile(`[^\s,;]+`)
	// A comma ends a mark only before a space, so that "1,234" reaches the check that refuses it.
	markText = regexp.MustCompile(`[^\s=,;]+\s*=\s*\S*[^\s,;]|\S*[^\s,;]`)
)

func read(values url.Values) (request jupiter.Request, err error) {
	request = jupiter.Request{
		Wallet: values.Get("wallet"), FurtherWallets: walletText.FindAllString(values.Get("further_wallets"), -1),
		Mandate: web.Numbers(values, "mandate.", "max_net_bps"),
	}
	if typed := strings.TrimSpace(values.Get("polls")); typed != "" {
		if request.Polls, err = strconv.Atoi(typed); err != nil {
			return request, run.Problems{{Field: "polls", Message: "must be a whole number"}}
		}
	}
	if request.Marks, err = jupiter.ParseMarks(markText.FindAllString(values.Get("marks"), -1)); err != nil {
		return request, err
	}
	request, err = request.Resolve()
	problems, _ := errors.AsType[run.Problems](err)
	for i, problem := range problems {
		for _, field := range []string{"further_wallets", "marks"} {
			if problem.Field != field && strings.HasPrefix(problem.Field, field) {
				problems[i] = run.Problem{Field: field, Message: "one of them " + problem.Message}
			}
		}
	}
	return request, err
}
