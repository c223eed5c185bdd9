package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"strings"

	"github.com/tidings/tidings/internal/engine/alertemail"
	"github.com/tidings/tidings/internal/platform/mailer"
)

// EmailSettings configure alert email, which TIDINGS_SMTP_URL enables.
type EmailSettings struct {
	EmailFrom      string   `env:"TIDINGS_EMAIL_FROM" placeholder:"ADDRESS" help:"Sender of alert email, with or without a name. Required with TIDINGS_SMTP_URL."`
	EmailOperator  []string `env:"TIDINGS_EMAIL_OPERATOR" placeholder:"ADDRESS" help:"An address that receives the alerts of every tenant. Repeatable."`
	EmailPortalURL string   `env:"TIDINGS_EMAIL_PORTAL_URL" placeholder:"URL" help:"Your page that signs a customer in to the portal, for the link in their email. {tenant} is replaced. Default: the portal itself."`
}

// newEmailConfig validates the email settings. The result has no Mailer if email is off.
func (c *Config) newEmailConfig() (config alertemail.Config, err error) {
	settings := c.Email
	switch {
	case c.Keys.SMTPURL == "" && (settings.EmailFrom != "" || len(settings.EmailOperator) > 0):
		return config, errors.New("--email-from and --email-operator need TIDINGS_SMTP_URL, without which no email is sent")
	case c.Keys.SMTPURL == "":
		return config, nil
	}
	brand, err := c.Console.LoadEmailBrand()
	if err != nil {
		return config, err
	}
	config.Brand = alertemail.Brand{Name: brand.Name, Color: brand.Color, TextColor: brand.TextColor,
		Logo: mailer.InlineImage{Name: brand.LogoName, Content: brand.LogoContent}}
	from, err := mail.ParseAddress(settings.EmailFrom)
	if err != nil {
		return config, errors.New("--email-from must be like alerts@example.com or Example <alerts@example.com>, because TIDINGS_SMTP_URL is set")
	}
	from.Name = cmp.Or(from.Name, brand.Name)
	for _, text := range settings.EmailOperator {
		address, err := mail.ParseAddress(text)
		if err != nil {
			return config, fmt.Errorf("--email-operator: %q is not an address such as ops@example.com", text)
		}
		config.OperatorAddresses = append(config.OperatorAddresses, address.Address)
	}
	if config.PortalURL = settings.EmailPortalURL; config.PortalURL != "" {
		portal, err := url.Parse(strings.ReplaceAll(config.PortalURL, "{tenant}", "tenant"))
		if err != nil || (portal.Scheme != "http" && portal.Scheme != "https") || portal.Host == "" || portal.User != nil {
			return config, errors.New("--email-portal-url must be like https://app.example.com/{tenant}/webhooks")
		}
	}
	if config.Mailer, err = mailer.New(c.Keys.SMTPURL, *from, nil); err != nil {
		return config, fmt.Errorf("TIDINGS_SMTP_URL: %w", err)
	}
	return config, nil
}

// ValidateConfig checks the settings that need no database or connection.
func (c *Config) ValidateConfig() error {
	if err := c.validateValues(); err != nil {
		return err
	}
	if err := c.OIDC.ValidateValues(c.Keys.OIDCClientSecret); err != nil {
		return err
	}
	_, err := c.newEmailConfig()
	return err
}

func (s *Server) initAlertEmail(context.Context) error {
	config, err := s.config.newEmailConfig()
	if err != nil || config.Mailer == nil {
		return err
	}
	config.Store, config.Node, config.Log, config.Metrics, config.PublicURL = s.Store, s.Node, s.config.Log, s.metrics, s.getPublicURL()
	s.AlertEmail = alertemail.New(config)
	return nil
}
