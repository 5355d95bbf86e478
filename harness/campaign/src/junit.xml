<?xml version="1.0" encoding="UTF-8"?>
{%- set new = findings | rejectattr("known") | list %}
<testsuites>
  <testsuite name="tflite-repro fuzz on {{ state.profile }}" tests="{{ findings | length + 1 }}" failures="{{ new | length }}"
    errors="{{ 1 if error else 0 }}" skipped="{{ findings | length - new | length }}" time="{{ state.seconds }}">
    <testcase classname="campaign" name="runs" time="{{ state.seconds }}">
      {%- if error %}<error message="the campaign failed">{{ error }}</error>{% endif -%}
      <system-out>{{ state.executions }} inputs, {{ state.edges }} edges</system-out>
    </testcase>
    {%- for it in findings %}
    <testcase classname="findings" name="{{ it.id }}">
      {%- if it.known %}<skipped message="known as {{ it.known_as }}"/>
      {%- else %}<failure message="{{ it.signature }}">{{ it.details }}{{ it.text }}</failure>{% endif -%}
    </testcase>
    {%- endfor %}
  </testsuite>
</testsuites>
