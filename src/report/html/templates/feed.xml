<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>urn:linkfarm:changes</id>
<title>linkfarm: changes</title>
<updated>{{ updated }}</updated>
<author><name>linkfarm</name></author>
<link rel="self" href="feed.xml"/>
<link href="index.html"/>
{% for entry in entries %}{{ entry | safe }}
{% endfor %}</feed>
