package console

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/tidings/tidings/internal/contract/docgen"
	"github.com/tidings/tidings/internal/domain"
)

// markdownRenderer omits raw HTML and unsafe links.
var markdownRenderer = goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))

// copyButtonReplacer matches only the renderer's own tags, because it escapes all text.
var copyButtonReplacer = strings.NewReplacer("<pre>", `<div class="code-sample"><pre>`,
	"</pre>", `</pre><button type="button" class="small" data-copy>Copy</button></div>`)

// renderGuide converts markdown to HTML in which each code block has a Copy button, and returns links to its sections.
func renderGuide(markdown []byte) (_ template.HTML, sections []navLink, err error) {
	document := markdownRenderer.Parser().Parse(text.NewReader(markdown))
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		if heading, ok := node.(*ast.Heading); ok && heading.Level == 2 {
			id, _ := heading.AttributeString("id")
			sections = append(sections, navLink{Name: string(heading.Lines().Value(markdown)), URL: fmt.Sprintf("#%s", id)})
		}
	}
	var html strings.Builder
	err = markdownRenderer.Renderer().Render(&html, markdown, document)
	return template.HTML(copyButtonReplacer.Replace(html.String())), sections, err
}

// listVisibleProfiles returns the profiles that the request's tenant uses, its default first.
// A customer must not see the profiles that the operator defined for other customers.
func (rc *requestContext) listVisibleProfiles() ([]string, error) {
	if rc.GetTenant() == "" {
		otherNames := slices.DeleteFunc(rc.listProfileNames(), func(name string) bool { return name == "standard" })
		return append([]string{"standard"}, otherNames...), nil
	}
	return rc.service.ListVisibleProfiles(rc.getContext(), rc.caller)
}

type verificationGuideData struct {
	ProfileTabs []navLink
	Sections    []navLink
	HTML        template.HTML
}

func (rc *requestContext) showVerificationGuide() error {
	profileNames, err := rc.listVisibleProfiles()
	if err != nil {
		return err
	}
	selectedName := cmp.Or(rc.Form.GetValue("profile"), profileNames[0])
	profile, ok := rc.service.GetCatalog().GetProfile(selectedName)
	if !ok || !slices.Contains(profileNames, selectedName) {
		return domain.NewNotFoundError("profile")
	}
	var tabs []navLink
	for _, name := range profileNames {
		tabs = append(tabs, navLink{Name: name, URL: rc.BuildCurrentURL("profile", name), IsCurrent: name == selectedName})
	}
	// The first line is a heading, which the template replaces.
	_, markdown, _ := bytes.Cut(docgen.RenderPage(profile, rc.service.GetCatalog().ListEventTypes()), []byte("\n"))
	html, sections, err := renderGuide(markdown)
	if err != nil {
		return err
	}
	return rc.renderPage("verify", verificationGuideData{ProfileTabs: tabs, Sections: sections, HTML: html})
}

func (rc *requestContext) showAPIReference() error {
	reference, err := rc.loadAPIReference()
	if err != nil {
		return err
	}
	if !rc.IsOperator() {
		reference = reference.buildCustomerReference()
	}
	return rc.renderPage("reference", reference)
}
