package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Settings configure the branding and embedding of the console and the portal.
type Settings struct {
	BrandName     string   `env:"TIDINGS_BRAND_NAME" help:"The name on the console and the portal. Default: Tidings." placeholder:"NAME"`
	BrandLogo     string   `env:"TIDINGS_BRAND_LOGO" help:"An SVG, PNG, JPEG or WebP file to show beside the name." placeholder:"FILE"`
	BrandColor    string   `env:"TIDINGS_BRAND_COLOR" help:"The colour of buttons and links, such as #0b7285." placeholder:"HEX"`
	FrameAncestor []string `env:"TIDINGS_FRAME_ANCESTOR" help:"An origin that may embed the portal in an iframe, such as https://app.example.com. Repeatable." placeholder:"ORIGIN"`
}

const (
	defaultColor = "#4f46e5"
	maxLogoBytes = 1 << 20
)

// A brand is the validated form of Settings, with the logo loaded.
type brand struct {
	name             string
	logo             asset // zero for the default logo
	color, textColor string
	frameAncestors   []string
}

var (
	hexColorPattern = regexp.MustCompile(`^#?([0-9a-f]{3}|[0-9a-f]{6})$`)
	originPattern   = regexp.MustCompile(`^https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:\d{1,5})?$`)
)

func (s Settings) loadBrand() (b brand, err error) {
	b.name = cmp.Or(strings.TrimSpace(s.BrandName), "Tidings")
	if b.color, b.textColor, err = parseBrandColor(cmp.Or(s.BrandColor, defaultColor)); err != nil {
		return b, err
	}
	for _, rawOrigin := range s.FrameAncestor {
		ancestor := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(rawOrigin)), "/")
		if !originPattern.MatchString(ancestor) {
			return b, fmt.Errorf("--frame-ancestor: %q is not an origin: expected a scheme and a host with no path, such as https://app.example.com", rawOrigin)
		}
		b.frameAncestors = append(b.frameAncestors, ancestor)
	}
	if s.BrandLogo != "" {
		if b.logo, err = readLogo(s.BrandLogo); err != nil {
			return b, fmt.Errorf("--brand-logo: %w", err)
		}
	}
	return b, nil
}

// parseBrandColor normalizes color, and selects black or white text for the higher contrast ratio on it.
func parseBrandColor(color string) (background, text string, err error) {
	match := hexColorPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(color)))
	if match == nil {
		return "", "", fmt.Errorf("--brand-color: %q is not a colour: expected 3 or 6 hexadecimal digits, such as #0b7285", color)
	}
	digits, text := match[1], "#fff"
	if len(digits) == 3 {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	luminance := computeLuminance(digits)
	contrastWithBlack, contrastWithWhite := (luminance+0.05)/0.05, 1.05/(luminance+0.05)
	if contrastWithBlack > contrastWithWhite {
		text = "#000"
	}
	return "#" + digits, text, nil
}

// computeLuminance returns the WCAG 2 relative luminance of a color with six hexadecimal digits.
func computeLuminance(digits string) (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		channel, _ := strconv.ParseUint(digits[2*i:2*i+2], 16, 8)
		if value := float64(channel) / 255; value <= 0.04045 {
			sum += weight * value / 12.92
		} else {
			sum += weight * math.Pow((value+0.055)/1.055, 2.4)
		}
	}
	return sum
}

func readLogo(path string) (asset, error) {
	contentType := mime.TypeByExtension(filepath.Ext(path))
	if !strings.HasPrefix(contentType, "image/") {
		return asset{}, errors.New("the file extension must be .svg, .png, .jpg or .webp")
	}
	file, err := os.Open(path)
	if err != nil {
		return asset{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxLogoBytes+1))
	if err == nil && (len(content) == 0 || len(content) > maxLogoBytes) {
		err = errors.New("the file must contain an image of at most 1 MiB")
	}
	return newAsset(contentType, content), err
}
