package alertemail

import (
	"embed"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"net/url"
	"slices"
	"strings"
	texttemplate "text/template"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/mailer"
)

//go:embed templates
var templateFiles embed.FS

var (
	textTemplate = texttemplate.Must(texttemplate.ParseFS(templateFiles, "templates/email.txt"))
	htmlTemplate = htmltemplate.Must(htmltemplate.ParseFS(templateFiles, "templates/email.html"))
)

// A Brand is the operator's name, colours and logo.
type Brand struct {
	Name, Color, TextColor string
	Logo                   mailer.InlineImage
}

// wordingByRule has an entry for each kind of account alert that is reported by email.
var wordingByRule = map[string]struct{ open, resolved, advice string }{
	"failing":      {"is failing", "is no longer failing", "Failing: the latest attempts did not succeed. Each delivery is retried until its schedule ends."},
	"disabled":     {"is disabled", "is no longer disabled", "Disabled: nothing is sent to the destination until you make it active again."},
	"dead_letters": {"has dead letters", "has no more dead letters", "Dead letters: these deliveries are not retried. Replay them once the destination works, or dismiss them."},
	domain.InvalidMessagesRule: {"has invalid messages", "has no more invalid messages",
		"Invalid messages: these did not become events. Correct the producer, publish them again, and dismiss them."},
}

// A view is the input of both templates.
type view struct {
	Brand                 Brand
	Subject, Heading      string
	Sections              []section
	Paragraphs            []string
	ButtonText, ButtonURL string
	Footer                string
	Time                  time.Time
}

type section struct {
	Title, Color string
	Items        []item
	OmittedCount int
}

type item struct{ Name, Status, URL string }

func (v view) renderBodies() (text, html string, err error) {
	var textBody, htmlBody strings.Builder
	err = errors.Join(textTemplate.Execute(&textBody, v), htmlTemplate.Execute(&htmlBody, v))
	return textBody.String(), htmlBody.String(), err
}

func (c *Config) buildTestView() view {
	return view{Brand: c.Brand, Subject: "[" + c.Brand.Name + "] Test message", Heading: "Alert email works",
		Paragraphs: []string{"Alerts about webhook destinations will arrive from this sender."},
		ButtonText: "Open the console", ButtonURL: c.PublicURL + "/", Footer: "An administrator requested this test message."}
}

// buildDigestView returns the email for the recipients of tenant. No link contains a credential.
func (c *Config) buildDigestView(tenant string, d digest) view {
	isForOperator := tenant == tidings.OperatorTenant
	v := view{Brand: c.Brand, Heading: formatHeading(d, isForOperator), ButtonText: "Open the console", ButtonURL: c.PublicURL + "/",
		Footer: "You receive this because your address is in the server's alert settings."}
	v.Subject = "[" + c.Brand.Name + "] " + v.Heading
	if !isForOperator {
		v.ButtonText, v.ButtonURL = "Open your webhook settings", c.PublicURL+"/destinations?tenant="+url.QueryEscape(tenant)
		v.Footer = fmt.Sprintf("You receive this because your address is in the alert settings of the account %s. "+
			"To stop it, remove the address under Alert email in your webhook settings.", tenant)
		if c.PortalURL != "" {
			v.ButtonURL = strings.ReplaceAll(c.PortalURL, "{tenant}", url.QueryEscape(tenant))
		}
	}
	addSection := func(title, color string, list alertList, isResolved bool) {
		s := section{Title: title, Color: color, OmittedCount: list.Count - len(list.Alerts)}
		for _, a := range list.Alerts {
			listed := newItem(a, isForOperator, isResolved)
			if a.isAboutSource() {
				listed.URL = c.PublicURL + "/invalid-messages?source=" + url.QueryEscape(a.Destination)
			} else if isForOperator || c.PortalURL == "" {
				listed.URL = c.PublicURL + "/destinations/" + url.PathEscape(a.Destination) + "?tenant=" + url.QueryEscape(a.Tenant)
			}
			s.Items = append(s.Items, listed)
			if advice := wordingByRule[a.Rule].advice; !isResolved && !slices.Contains(v.Paragraphs, advice) {
				v.Paragraphs = append(v.Paragraphs, advice)
			}
		}
		if list.Count > 0 {
			v.Sections = append(v.Sections, s)
		}
	}
	addSection("Needs attention", "#b42318", d.Opened, false)
	addSection("Resolved", "#067647", d.Resolved, true)
	addSection("Still needs attention", "#b54708", d.StillOpen, false)
	if slices.ContainsFunc(d.Resolved.Alerts, func(a alert) bool { return !a.isAboutSource() }) {
		v.Paragraphs = append(v.Paragraphs, "An alert is resolved when its destination recovers or is deleted.")
	}
	return v
}

// isAboutSource reports whether a.Destination is the name of a source.
func (a alert) isAboutSource() bool { return a.Rule == domain.InvalidMessagesRule }

func newItem(a alert, isForOperator, isResolved bool) item {
	listed := item{Name: a.Destination, Status: wordingByRule[a.Rule].open}
	if a.isAboutSource() {
		listed.Name = "Source " + a.Destination
	} else if isForOperator {
		listed.Name += " of " + a.Tenant
	}
	if isResolved {
		listed.Status = wordingByRule[a.Rule].resolved
	}
	return listed
}

func formatHeading(d digest, isForOperator bool) string {
	list, isResolved, summary := d.Opened, false, "%d new webhook alerts"
	if list.Count == 0 {
		list, isResolved, summary = d.Resolved, true, "%d webhook alerts are resolved"
	}
	if list.Count != 1 {
		return fmt.Sprintf(summary, list.Count)
	}
	only := newItem(list.Alerts[0], isForOperator, isResolved)
	if list.Alerts[0].isAboutSource() {
		return only.Name + " " + only.Status
	}
	return "Webhook destination " + only.Name + " " + only.Status
}
