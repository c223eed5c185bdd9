package console

import "strings"

// An EmailBrand is the part of the branding that email clients can show.
type EmailBrand struct {
	Name, Color, TextColor string
	// LogoName is empty unless the logo is a PNG or a JPEG: common email clients show neither SVG nor WebP.
	LogoName    string
	LogoContent []byte
}

// LoadEmailBrand validates the settings, and reads the logo.
func (s Settings) LoadEmailBrand() (EmailBrand, error) {
	b, err := s.loadBrand()
	emailBrand := EmailBrand{Name: b.name, Color: b.color, TextColor: b.textColor}
	if format := strings.TrimPrefix(b.logo.contentType, "image/"); format == "png" || format == "jpeg" {
		emailBrand.LogoName, emailBrand.LogoContent = "logo."+format, b.logo.content
	}
	return emailBrand, err
}
