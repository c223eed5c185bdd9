package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/cli/forwarder"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/terminal"
)

// placeholderTenant is used if the profile sends a tenant name and --tenant is not set.
const placeholderTenant = "local"

type signCommand struct {
	File string `arg:"" optional:"" help:"File with the body. Default: standard input."`
	signingFlags
	Curl    bool     `xor:"form" help:"Print a curl command for a POSIX shell."`
	Request bool     `xor:"form" help:"Print the complete request, in the format that tidings verify reads."`
	URL     string   `placeholder:"URL" help:"The request URL. Required with --curl, and for a profile that signs the path."`
	Type    string   `placeholder:"TYPE" help:"Treat the file as the data of an event of this type, and wrap it in the profile's body."`
	ID      string   `placeholder:"ID" help:"The event's id, unless the body has one. Default: a UUID."`
	Tenant  string   `placeholder:"NAME" help:"The tenant, for a profile that sends it. Default: local."`
	At      pastTime `placeholder:"TIME" help:"The signature timestamp. Default: now."`
}

func (*signCommand) Help() string { return "The secret is read from TIDINGS_SECRET." }

func (c *signCommand) Run(ctx context.Context, stdio *standardStreams) error {
	_, wireProfile, err := c.loadProfile()
	if err != nil {
		return err
	}
	message, err := c.buildMessage(wireProfile)
	if err != nil {
		return err
	}
	secrets, err := c.readSecrets(ctx, stdio)
	if err != nil {
		return err
	}
	keys, err := parseKeys(secrets, wireProfile.ParseSecret)
	if err != nil {
		return err
	}
	signed, err := c.signInput(ctx, stdio, wireProfile, message, keys)
	if err != nil {
		return err
	}
	text := c.formatRequest(signed, message.Target)
	if terminal.IsTerminal(stdio.stdout) {
		text = terminal.EscapeText(text)
	}
	_, err = io.WriteString(stdio.stdout, text)
	return err
}

func (c *signCommand) buildMessage(wireProfile *profile.Profile) (message profile.Message, err error) {
	_, isAbsoluteURL := parseHTTPURL(c.URL)
	switch {
	case c.Curl && !isAbsoluteURL:
		return message, newExitError(exitUsage, "--curl requires a --url such as http://127.0.0.1:3000/webhooks")
	case c.URL == "" && wireProfile.Signature.Signed.UsesVariable(profile.VarTarget):
		return message, newExitError(exitUsage, "the profile %s signs the path: set --url", wireProfile.Name)
	case c.Type != "" && !c.Curl && !c.Request:
		return message, newExitError(exitUsage, "--type generates a new body, which the default output omits: add --curl or --request")
	}
	target, err := parseURLFlagTarget(cmp.Or(c.URL, "/"))
	message = forwarder.NewPlaceholderMessage(cmp.Or(c.Tenant, placeholderTenant), target, c.At.getTimeOrNow())
	message.Event.ID, message.Event.Classification = cmp.Or(c.ID, message.Event.ID), tidings.Live
	return message, err
}

func (c *signCommand) signInput(ctx context.Context, stdio *standardStreams, wireProfile *profile.Profile, message profile.Message, keys []profile.Key) (profile.Request, error) {
	if c.Type == "" {
		body, err := stdio.readInput(ctx, c.File)
		if err == nil && !rawjson.IsValid(body) {
			fmt.Fprintln(stdio.stderr, "The body is not valid JSON, or starts with a byte order mark. It is signed unmodified.")
		}
		return wireProfile.SignBody(body, message, keys), err
	}
	data, err := stdio.readJSON(ctx, c.File)
	if err != nil {
		return profile.Request{}, err
	}
	if !rawjson.IsObjectOrArray(data) {
		return profile.Request{}, newExitError(exitInvalid, "%s must contain a JSON object or array, such as {}", getInputName(c.File))
	}
	message.Event.Type, message.Event.Data = c.Type, data
	if loss := wireProfile.CheckData(message.Event); loss != nil {
		return profile.Request{}, exitError{loss, exitInvalid}
	}
	return wireProfile.RenderRequest(message, keys), nil
}

func (c *signCommand) formatRequest(signed profile.Request, target string) string {
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(signed.Header)) {
		headers = append(headers, name+": "+signed.Header[name][0])
	}
	lines := strings.Join(headers, "\n") + "\n"
	switch {
	case c.Curl:
		return formatCurlCommand(c.URL, target, headers, signed.Body)
	case c.Request:
		return fmt.Sprintf("POST %s HTTP/1.1\n%sContent-Length: %d\n\n%s", target, lines, len(signed.Body), signed.Body)
	default:
		return lines
	}
}

// formatCurlCommand pipes the body from the shell's built-in printf, because a curl argument is limited in length and cannot
// contain NUL.
func formatCurlCommand(address, target string, headers []string, body []byte) string {
	arguments := []string{"printf", quoteForShell(escapeForPrintf(body)), "| curl --silent --show-error --include --globoff"}
	for _, header := range headers {
		if name, hasEmptyValue := strings.CutSuffix(header, ": "); hasEmptyValue {
			header = name + ";" // curl's syntax for an empty header; it omits "Name: "
		}
		arguments = append(arguments, "-H", quoteForShell(header))
	}
	if u, _ := parseHTTPURL(address); !strings.HasSuffix(address, target) || strings.Contains(u.Path, "/.") {
		arguments = append(arguments, "--request-target", quoteForShell(target)) // curl could otherwise normalize the signed target
	}
	return strings.Join(append(arguments, "--data-binary @-", quoteForShell(address)), " ") + "\n"
}

// escapeForPrintf returns a printf format string, in printable ASCII, that outputs body.
func escapeForPrintf(body []byte) string {
	var format bytes.Buffer
	for i, c := range body {
		switch {
		case c == '%' || c == '\\':
			format.Write([]byte{c, c})
		case c == '\n':
			format.WriteString(`\n`)
		case c < ' ' || c > '~' || i == 0 && c == '-':
			fmt.Fprintf(&format, `\%03o`, c)
		default:
			format.WriteByte(c)
		}
	}
	return format.String()
}

func quoteForShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
