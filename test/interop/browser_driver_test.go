package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

const axeScriptPath = "node_modules/axe-core/axe.min.js"

// A browser drives one Chromium tab, and locates controls by their visible labels.
// A script error or a Content Security Policy violation fails the test.
type browser struct {
	t         *testing.T
	ctx       context.Context
	axeSource string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path := pgtest.RequireProgram(t, "chromium")
	axe, err := os.ReadFile(axeScriptPath)
	if err != nil {
		t.Fatalf("run npm ci first: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Getuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Env("LANGUAGE=en_US"), chromedp.Flag("lang", "en-US"),
		chromedp.NoFirstRun, chromedp.DisableGPU, chromedp.Flag("hide-scrollbars", true), chromedp.Flag("test-third-party-cookie-phaseout", true))
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopBrowser := chromedp.NewContext(ctx)
	var consoleReader sync.WaitGroup
	t.Cleanup(func() { stopBrowser(); stopAllocator(); consoleReader.Wait() })
	testutil.RequireNoError(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	consoleReader.Go(func() {
		for message, err := range messages {
			isExpected := strings.Contains(message.Text, "Failed to load resource") || strings.Contains(message.Text, "frame-ancestors")
			if err == nil && !isExpected && (message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleException) {
				t.Errorf("browser console error: %s", message.Text)
			}
		}
	})
	b := &browser{t, ctx, string(axe)}
	b.setViewport(1280)
	return b
}

func runAction[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testutil.DefaultTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	testutil.RequireNoError(b.t, err)
	return result
}

func evaluateScript[T any](b *browser, script string) T {
	b.t.Helper()
	return runAction(b, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func (b *browser) setViewport(width int64) {
	const height = 800
	runAction(b, chromedp.EmulateViewport(width, height))
}
func (b *browser) openURL(url string)  { b.t.Helper(); runAction(b, chromedp.Navigate(url)) }
func (b *browser) getPageText() string { return evaluateScript[string](b, `document.body.innerText`) }

func (b *browser) setColorScheme(name string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}})
	testutil.RequireNoError(b.t, err)
}

func quoteJS(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// waitForExpression waits until the page has loaded and expression is true. It ignores errors, which occur during navigation.
func (b *browser) waitForExpression(expression string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			b.t.Log(page)
		}
	}()
	testutil.WaitUntil(b.t, expression, func() bool {
		isTrue, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+expression+`)`))
		return isTrue
	})
}

func (b *browser) waitForText(text string) {
	b.t.Helper()
	b.waitForExpression(`document.body.innerText.includes(` + quoteJS(text) + `)`)
}

// buildElementQuery returns a JavaScript expression for the first visible element that matches selector and whose text starts with label.
// If a dialog is open, it searches only that dialog.
func buildElementQuery(selector, label string) string {
	return fmt.Sprintf(`[...(document.querySelector("dialog[open]") ?? document).querySelectorAll(%q)]
		.find((e) => e.checkVisibility() && (e.ariaLabel ?? e.innerText).trim().startsWith(%s))`, selector, quoteJS(label))
}

// clickControl sends a mouse click to the control whose text starts with label.
func (b *browser) clickControl(label string) {
	b.t.Helper()
	control := buildElementQuery("a, button, summary, label", label)
	b.waitForExpression(control)
	center := evaluateScript[[2]float64](b, `{ const e = `+control+`; e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0]; [box.x + box.width / 2, box.y + box.height / 2] }`)
	runAction(b, chromedp.MouseClickXY(center[0], center[1]))
}

// clickAndWaitForNavigation is clickControl for a control that loads another page.
func (b *browser) clickAndWaitForNavigation(label string) {
	b.t.Helper()
	b.waitForExpression(buildElementQuery("a, button", label))
	evaluateScript[bool](b, `window.isOldPage = true`)
	b.clickControl(label)
	b.waitForExpression(`!window.isOldPage`)
}

// fillField replaces the value of the field with label by typing text.
func (b *browser) fillField(label, text string) {
	b.t.Helper()
	b.waitForExpression(buildElementQuery("label", label))
	evaluateScript[bool](b, `{ const field = `+buildElementQuery("label", label)+`.control; field.focus(); field.select(); true }`)
	runAction(b, chromedp.KeyEvent(text))
}

// assertAccessible fails the test if axe-core reports a serious or critical violation, or if the page is wider than the viewport.
func (b *browser) assertAccessible() {
	b.t.Helper()
	if !evaluateScript[bool](b, `"axe" in window`) {
		evaluateScript[bool](b, b.axeSource+`; true`)
	}
	violations := evaluateScript[[]string](b, `axe.run({preload: false, resultTypes: ["violations"]}).then(({violations}) => violations
		.filter((v) => v.impact === "serious" || v.impact === "critical")
		.map((v) => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary)
		.concat(document.documentElement.scrollWidth > innerWidth ? ["the page overflows horizontally"] : []))`)
	for _, violation := range violations {
		b.t.Errorf("%s: %s", evaluateScript[string](b, `location.href + " at " + innerWidth`), violation)
	}
}

// setTimeZone overrides the time zone of the browser, and returns it.
func (b *browser) setTimeZone(name string) *time.Location {
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name})
	testutil.RequireNoError(b.t, err)
	return testutil.RequireValue(time.LoadLocation(name))(b.t)
}
