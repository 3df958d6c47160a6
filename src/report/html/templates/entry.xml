<entry>
<id>urn:linkfarm:run:{{ id }}</id>
<title>{{ title }}</title>
<updated>{{ updated }}</updated>
<link href="runs.html#{{ id }}"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
<p>{{ summary }}</p>
{% for upgrade in upgrades %}<p>{{ upgrade }}</p>
{% endfor -%}
{% for item in items %}<p><b>{{ item.change }}</b> <code>{{ item.subject }}</code>. {{ item.story }}</p>
<ul>{% for line in item.lines %}<li><code>{{ line }}</code></li>{% endfor %}</ul>
{% endfor -%}
<p>{% if more %}And {{ more }} more. {% endif %}To see it all: <code>linkfarm diff {{ id }}</code></p>
</div></content>
</entry>
