package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/httprate"
	"github.com/labstack/echo/v4"

	"assay/app/internal/settings"
	"assay/engine/run"
	"assay/jobs"
)

const (
	tokenHeader = "X-Audit-Token"
	visitorKey  = "visitor"
)

// visitor is who a request counts against, with that visitor's limits.
type visitor struct {
	name                                  string
	minute, day, active, lookUps, bodyKiB int
}

// visitor is an API key's holder, or else an IPv4 address or an IPv6 /64. A bad key is
// refused, where falling back to the anonymous limits would hide it from its holder.
func (s *Site) visitor(c echo.Context) (visitor, error) {
	if known, ok := c.Get(visitorKey).(visitor); ok {
		return known, nil
	}
	l := s.Settings.Limits
	who := visitor{"ip " + httprate.CanonicalizeIP(c.RealIP()), l.Minute, l.Day, l.Active, l.LookUps, l.BodyKiB}
	if scheme, secret, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " "); strings.EqualFold(scheme, "Bearer") {
		id, err := s.Store.KeyID(c.Request().Context(), strings.TrimSpace(secret))
		if errors.Is(err, jobs.ErrNotFound) {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
			return visitor{}, Errorf(http.StatusUnauthorized, "This API key is unknown or revoked. A run's token goes in %s instead.", tokenHeader)
		} else if err != nil {
			return visitor{}, err
		}
		who = visitor{"key " + id, l.KeyMinute, l.KeyDay, l.KeyActive, l.KeyLookUps, l.KeyBodyKiB}
	}
	if l.PerVisitor == "off" {
		who = visitor{name: who.name, bodyKiB: who.bodyKiB}
	}
	c.Set(visitorKey, who)
	return who, nil
}

func ipExtractor(proxies []settings.Range) echo.IPExtractor {
	trust := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range proxies {
		_, network, _ := net.ParseCIDR(netip.Prefix(proxy).String())
		trust = append(trust, echo.TrustIPRange(network))
	}
	return echo.ExtractIPFromXFFHeader(trust...)
}

// encrypted reports whether the visitor reached the site by HTTPS, which always ends at a proxy.
func (s *Site) encrypted(c echo.Context) bool {
	if s.Settings.PublicURL != "" {
		return strings.HasPrefix(string(s.Settings.PublicURL), "https:")
	}
	peer, _ := netip.ParseAddrPort(c.Request().RemoteAddr)
	return c.Request().Header.Get(echo.HeaderXForwardedProto) == "https" &&
		slices.ContainsFunc(s.Settings.TrustedProxies, func(r settings.Range) bool { return netip.Prefix(r).Contains(peer.Addr().Unmap()) })
}

func (s *Site) origin(c echo.Context) string {
	if s.Settings.PublicURL != "" {
		return strings.TrimSuffix(string(s.Settings.PublicURL), "/")
	}
	// A host name has at most 253 bytes, and this one goes into the cache's keys.
	host := c.Request().Host[:min(len(c.Request().Host), 260)]
	if s.encrypted(c) {
		return "https://" + host
	}
	return "http://" + host
}

// cookieName has, where it can, the prefix that stops a sibling domain from planting an owner.
func (s *Site) cookieName(c echo.Context) string {
	if s.encrypted(c) {
		return "__Host-assay_owner"
	}
	return "assay_owner"
}

// browserToken is the one owner token of all runs from this browser. The API takes no cookie.
func (s *Site) browserToken(c echo.Context) string {
	if cookie, err := c.Cookie(s.cookieName(c)); err == nil && !isAPI(c) && jobs.IsOwnerToken(cookie.Value) {
		return cookie.Value
	}
	return ""
}

func (s *Site) remember(c echo.Context, ownerToken string) {
	// Browsers keep no cookie for longer.
	const days = 400
	c.SetCookie(&http.Cookie{
		Name: s.cookieName(c), Value: ownerToken, Path: "/", MaxAge: days * 24 * 60 * 60,
		HttpOnly: true, Secure: s.encrypted(c), SameSite: http.SameSiteLaxMode,
	})
}

func isPublic(visibility string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(visibility)) {
	case "", "unlisted":
		return false, nil
	case "public":
		return true, nil
	}
	return false, run.Problems{{Field: "visibility", Message: `must be "unlisted" or "public"`}}
}

// admit is the one way in for a valid submission, from the form and the API alike.
func (s *Section) admit(c echo.Context, input jobs.Input, public bool, ownerToken string) (jobs.Run, error) {
	who, err := s.site.visitor(c)
	if err != nil {
		return jobs.Run{}, err
	}
	if err := s.site.perMinute(c, who, jobs.Allowance{Name: "minute", Of: "submissions a minute", Count: who.minute}); err != nil {
		return jobs.Run{}, err
	}
	admitted, err := s.Store.Submit(c.Request().Context(), jobs.Submission{
		Input: input, Kind: s.kind.Name, Public: public, OwnerToken: ownerToken,
		Visitor: who.name, PerDay: who.day, Active: who.active, Waiting: s.site.Settings.Queue,
		Idle: s.site.Settings.AgentIdle, Life: s.site.Settings.AgentTime,
	})
	if err == nil {
		c.Set(runKey, admitted.ID)
	}
	return admitted, err
}

// LookUp counts one look-up against the visitor. Call it before a handler reads a chain or a registry.
func (s *Section) LookUp(c echo.Context) error {
	if parsed, ok := c.Get(parsedKey).(func()); ok {
		parsed()
	}
	who, err := s.site.visitor(c)
	if err != nil {
		return err
	}
	return s.site.perMinute(c, who, jobs.Allowance{Name: "lookups", Of: "look-ups a minute", Count: who.lookUps})
}

// perMinute puts a request through httprate, which also sets X-RateLimit-Limit and -Remaining.
// The limiter lasts for one request, since its counter takes no context and it locks around it.
func (s *Site) perMinute(c echo.Context, who visitor, allowance jobs.Allowance) error {
	if allowance.Count == 0 {
		return nil
	}
	allowance.Window = time.Minute
	counter := &sharedCounter{ctx: c.Request().Context(), store: s.Store, allowance: allowance}
	limiter := httprate.NewRateLimiter(allowance.Count, allowance.Window,
		httprate.WithLimitCounter(counter),
		httprate.WithResponseHeaders(httprate.ResponseHeaders{Limit: "X-RateLimit-Limit", Remaining: "X-RateLimit-Remaining"}),
		httprate.WithErrorHandler(func(_ http.ResponseWriter, _ *http.Request, err error) { counter.refusal = err }))
	if limiter.OnLimit(c.Response(), c.Request(), who.name) {
		return counter.refusal
	}
	return nil
}

// sharedCounter keeps httprate's count in Postgres. httprate reads and then increments, which
// two processes can interleave, so the increment checks again under a lock.
type sharedCounter struct {
	ctx       context.Context
	store     *jobs.Store
	allowance jobs.Allowance
	refusal   error
}

func (*sharedCounter) Config(int, time.Duration) {}

// Get gives the exact count for the last minute as the current window, so that httprate has nothing to estimate.
func (c *sharedCounter) Get(visitor string, _, _ time.Time) (current, previous int, err error) {
	used, refusal, err := c.store.Spent(c.ctx, c.allowance, visitor)
	if refusal != nil {
		c.refusal = *refusal
	}
	return used, 0, err
}

func (c *sharedCounter) Increment(visitor string, _ time.Time) error {
	return c.store.Spend(c.ctx, c.allowance, visitor)
}

// IncrementBy is only ever given 1.
func (c *sharedCounter) IncrementBy(visitor string, window time.Time, _ int) error {
	return c.Increment(visitor, window)
}
